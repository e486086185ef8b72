// Times both classifiers on rows.csv. For each, prints the best seconds per row and the labels.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;

class Driver {
    static Ours.Input[] inputs;
    static double[][] arrays;
    static char[] labels;

    static void runOurs() {
        for (int row = 0; row < labels.length; row++) labels[row] = (char) ('0' + Ours.predict(inputs[row]));
    }

    static void runPeer() {
        for (int row = 0; row < labels.length; row++) {
            double[] scores = Model.score(arrays[row]);
            int best = 0;
            for (int i = 1; i < scores.length; i++) if (scores[i] > scores[best]) best = i;
            labels[row] = (char) ('0' + best);
        }
    }

    public static void main(String[] args) throws Exception {
        List<String[]> lines = Files.readAllLines(Path.of("rows.csv")).stream().map(line -> line.split(",")).toList();
        inputs = lines.stream().skip(1).map(row -> {
            var cells = new HashMap<String, String>();
            for (int i = 0; i < row.length; i++) cells.put(lines.get(0)[i], row[i]);
            return Ours.Input.parse(cells);
        }).toArray(Ours.Input[]::new);
        arrays = lines.stream().skip(1)
                .map(row -> Arrays.stream(row).mapToDouble(Double::parseDouble).toArray())
                .toArray(double[][]::new);
        labels = new char[inputs.length];
        System.gc(); // compacts the rows of both sides
        for (Runnable runPass : List.<Runnable>of(Driver::runOurs, Driver::runPeer)) {
            long best = Long.MAX_VALUE;
            for (int pass = 0; pass < Integer.parseInt(args[0]); pass++) {
                long start = System.nanoTime();
                runPass.run();
                best = Math.min(best, System.nanoTime() - start);
            }
            System.out.println(best / 1e9 / labels.length + " " + new String(labels));
        }
    }
}
