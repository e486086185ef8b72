// Embed the rules in a TypeScript program: node app.ts
import { parseInput, predict } from "./play.ts";

console.log(predict({ outlook: "sunny", humidity: "normal" }));
console.log(predict(parseInput({ outlook: "rain", humidity: "high", wind: "windy" })));
