// A decision tree, written by tree2code. It needs Java 17 and no library.
//
// Predicts: play (5 leaves, depth 2, 14 training rows)
//
// tree2code: model=821b78e5934b6e51 name=Play
// To change the rules, generate this file again: edits here are overwritten.

import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Predicts "play". */
public final class Play {
    private Play() {}

    /** The values of "play". */
    public enum Label {
        NO("no"),
        YES("yes");

        private final String text;

        Label(String text) {
            this.text = text;
        }

        @Override
        public String toString() {
            return text;
        }
    }

    /** The categories of "outlook". */
    public enum Outlook {
        OVERCAST("overcast"),
        RAIN("rain"),
        SUNNY("sunny"),
        /** Any other value. */
        UNSEEN("(unseen)");

        private final String text;

        Outlook(String text) {
            this.text = text;
        }

        @Override
        public String toString() {
            return text;
        }

        /** Converts raw cell text, and returns null for a missing value. */
        public static Outlook parse(String text) {
            return switch (foldCase(text)) {
                case "" -> null;
                case "overcast" -> OVERCAST;
                case "rain" -> RAIN;
                case "sunny" -> SUNNY;
                default -> UNSEEN;
            };
        }
    }

    /** The categories of "temperature". */
    public enum Temperature {
        COOL("cool"),
        HOT("hot"),
        MILD("mild"),
        /** Any other value. */
        UNSEEN("(unseen)");

        private final String text;

        Temperature(String text) {
            this.text = text;
        }

        @Override
        public String toString() {
            return text;
        }

        /** Converts raw cell text, and returns null for a missing value. */
        public static Temperature parse(String text) {
            return switch (foldCase(text)) {
                case "" -> null;
                case "cool" -> COOL;
                case "hot" -> HOT;
                case "mild" -> MILD;
                default -> UNSEEN;
            };
        }
    }

    /** The categories of "humidity". */
    public enum Humidity {
        HIGH("high"),
        NORMAL("normal"),
        /** Any other value. */
        UNSEEN("(unseen)");

        private final String text;

        Humidity(String text) {
            this.text = text;
        }

        @Override
        public String toString() {
            return text;
        }

        /** Converts raw cell text, and returns null for a missing value. */
        public static Humidity parse(String text) {
            return switch (foldCase(text)) {
                case "" -> null;
                case "high" -> HIGH;
                case "normal" -> NORMAL;
                default -> UNSEEN;
            };
        }
    }

    /** The categories of "wind". */
    public enum Wind {
        CALM("calm"),
        WINDY("windy"),
        /** Any other value. */
        UNSEEN("(unseen)");

        private final String text;

        Wind(String text) {
            this.text = text;
        }

        @Override
        public String toString() {
            return text;
        }

        /** Converts raw cell text, and returns null for a missing value. */
        public static Wind parse(String text) {
            return switch (foldCase(text)) {
                case "" -> null;
                case "calm" -> CALM;
                case "windy" -> WINDY;
                default -> UNSEEN;
            };
        }
    }

    /** One row. A value that is unset, null or NaN is missing. Each setter returns this object. */
    public static final class Input {
        private Outlook outlook;
        private Temperature temperature;
        private Humidity humidity;
        private Wind wind;

        /** Creates a row of missing values. */
        public Input() {}

        /** Returns "outlook". */
        public Outlook outlook() {
            return outlook;
        }

        /** Sets "outlook". */
        public Input outlook(Outlook value) {
            this.outlook = value;
            return this;
        }

        /** Returns "temperature". */
        public Temperature temperature() {
            return temperature;
        }

        /** Sets "temperature". */
        public Input temperature(Temperature value) {
            this.temperature = value;
            return this;
        }

        /** Returns "humidity". */
        public Humidity humidity() {
            return humidity;
        }

        /** Sets "humidity". */
        public Input humidity(Humidity value) {
            this.humidity = value;
            return this;
        }

        /** Returns "wind". */
        public Wind wind() {
            return wind;
        }

        /** Sets "wind". */
        public Input wind(Wind value) {
            this.wind = value;
            return this;
        }

        /**
         * Converts raw cell text, by column name.
         *
         * @throws IllegalArgumentException if a cell is absent or unreadable
         */
        public static Input parse(Map<String, String> cells) {
            for (String column : REQUIRED_COLUMNS) {
                if (!cells.containsKey(column)) {
                    throw new IllegalArgumentException("column \"" + column + "\" is absent");
                }
            }
            Input input = new Input();
            input.outlook(Outlook.parse(getCell(cells, "outlook")));
            input.temperature(Temperature.parse(getCell(cells, "temperature")));
            input.humidity(Humidity.parse(getCell(cells, "humidity")));
            input.wind(Wind.parse(getCell(cells, "wind")));
            return input;
        }
    }

    /** Returns the tree's label for one row. */
    public static Label predict(Input input) {
        if (input.outlook == Outlook.RAIN) {
            if (input.wind == Wind.WINDY) {
                return Label.NO; // 2 rows
            } else { // calm or anything else
                return Label.YES; // 3 rows
            }
        } else if (input.outlook == Outlook.SUNNY) {
            if (input.humidity == Humidity.NORMAL) {
                return Label.YES; // 2 rows
            } else { // high or anything else
                return Label.NO; // 3 rows
            }
        } else { // overcast or anything else
            return Label.YES; // 4 rows
        }
    }

    private static final List<String> REQUIRED_COLUMNS = List.of(
            "outlook", "humidity", "wind");

    private static String getCell(Map<String, String> cells, String column) {
        return Objects.requireNonNullElse(cells.get(column), "");
    }

    /** Only A to Z change, as in training. */
    private static String foldCase(String text) {
        char[] characters = text.toCharArray();
        for (int i = 0; i < characters.length; i++) {
            if (characters[i] >= 'A' && characters[i] <= 'Z') {
                characters[i] = Character.toLowerCase(characters[i]);
            }
        }
        return new String(characters);
    }
}
