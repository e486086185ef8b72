//! Times both classifiers on rows.csv. For each, prints the best seconds per row and the labels.

mod ours;
include!("peer.rs");

/// The peer consumes its argument, so each pass of both sides gets a copy, outside the timing.
fn time_passes<T: Clone>(rows: &[T], classify: impl Fn(&mut T) -> u8) {
    let mut labels = vec![0; rows.len()];
    let mut best = f64::INFINITY;
    for _ in 0..std::env::args().nth(1).unwrap().parse().unwrap() {
        let mut copies = std::hint::black_box(rows.to_vec());
        let start = std::time::Instant::now();
        for (label, row) in labels.iter_mut().zip(&mut copies) {
            *label = b'0' + classify(row);
        }
        std::hint::black_box(&labels);
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{} {}", best / rows.len() as f64, String::from_utf8(labels).unwrap());
}

fn main() {
    let text = std::fs::read_to_string("rows.csv").unwrap();
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let parse_input = |row: &Vec<&str>| ours::Input::parse(lines[0].iter().zip(row)).unwrap();
    let inputs: Vec<_> = lines[1..].iter().map(parse_input).collect();
    time_passes(&inputs, |input| ours::predict(input) as u8);

    let parse_array = |row: &Vec<&str>| row.iter().map(|cell| cell.parse().unwrap()).collect();
    let arrays: Vec<Vec<f64>> = lines[1..].iter().map(parse_array).collect();
    time_passes(&arrays, |array| {
        let scores = score(std::mem::take(array));
        (1..scores.len()).fold(0, |best, i| if scores[i] > scores[best] { i } else { best }) as u8
    });
}
