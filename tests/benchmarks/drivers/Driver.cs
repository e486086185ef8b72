// Times both classifiers on rows.csv. For each, prints the best seconds per row and the labels.
using System.Diagnostics;

string[][] lines = [.. File.ReadLines("rows.csv").Select(line => line.Split(','))];
Ours.Input[] inputs = [.. lines.Skip(1).Select(row => Ours.Input.Parse(lines[0].Zip(row).ToDictionary()))];
double[][] arrays = [.. lines.Skip(1).Select(row => Array.ConvertAll(row, double.Parse))];
var labels = new char[inputs.Length];
GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);

foreach (Action runPass in new Action[] { RunOurs, RunPeer })
{
    double best = double.PositiveInfinity;
    for (int pass = 0; pass < int.Parse(args[0]); pass++)
    {
        long start = Stopwatch.GetTimestamp();
        runPass();
        best = Math.Min(best, Stopwatch.GetElapsedTime(start).TotalSeconds);
    }
    Console.WriteLine($"{best / labels.Length} {new string(labels)}");
}

void RunOurs()
{
    for (int row = 0; row < labels.Length; row++) labels[row] = (char)('0' + Ours.Predict(inputs[row]));
}

void RunPeer()
{
    for (int row = 0; row < labels.Length; row++)
    {
        double[] scores = ML.Model.Score(arrays[row]);
        int best = 0;
        for (int i = 1; i < scores.Length; i++) if (scores[i] > scores[best]) best = i;
        labels[row] = (char)('0' + best);
    }
}
