// Embed the rules in a JavaScript program: node app.mjs
import { parseInput, predict } from "./play.mjs";

console.log(predict({ outlook: "sunny", humidity: "normal" }));
console.log(predict(parseInput({ outlook: "rain", humidity: "high", wind: "windy" })));
