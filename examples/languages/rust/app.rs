//! Embed the rules in a Rust program: rustc --edition 2021 app.rs && ./app

mod play;

use play::{Humidity, Input, Outlook};

fn main() -> Result<(), play::ParseError> {
    let input = Input {
        outlook: Some(Outlook::Sunny),
        humidity: Some(Humidity::Normal),
        ..Input::default()
    };
    println!("{}", play::predict(&input));

    let cells = [("outlook", "rain"), ("humidity", "high"), ("wind", "windy")];
    println!("{}", play::predict(&Input::parse(cells)?));
    Ok(())
}
