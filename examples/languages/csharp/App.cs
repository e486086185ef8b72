// Embed the rules in a C# program: dotnet run
var input = new Play.Input { Outlook = Play.Outlook.Sunny, Humidity = Play.Humidity.Normal };
Console.WriteLine(Play.Predict(input));

var cells = new Dictionary<string, string> { ["outlook"] = "rain", ["humidity"] = "high", ["wind"] = "windy" };
Console.WriteLine(Play.Predict(Play.Input.Parse(cells)));
