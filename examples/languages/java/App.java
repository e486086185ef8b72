// Embed the rules in a Java program: javac -d out *.java && java -cp out App
import java.util.Map;

class App {
    public static void main(String[] args) {
        Play.Input input = new Play.Input().outlook(Play.Outlook.SUNNY).humidity(Play.Humidity.NORMAL);
        System.out.println(Play.predict(input));

        Map<String, String> cells = Map.of("outlook", "rain", "humidity", "high", "wind", "windy");
        System.out.println(Play.predict(Play.Input.parse(cells)));
    }
}
