// A decision tree, written by tree2code. It needs Rust 1.81 and no library.
//
// Predicts: play (5 leaves, depth 2, 14 training rows)
//
// tree2code: model=821b78e5934b6e51
// To change the rules, generate this file again: edits here are overwritten.

// The names, the literals and the shape of the rules come from the training data.
#![allow(
    dead_code,
    clippy::approx_constant,
    clippy::collapsible_else_if,
    clippy::collapsible_match,
    clippy::enum_variant_names,
    clippy::excessive_precision,
    clippy::if_same_then_else,
    clippy::inconsistent_digit_grouping,
    clippy::manual_range_contains,
    clippy::manual_range_patterns,
    clippy::needless_bool,
    clippy::self_named_constructors,
    clippy::upper_case_acronyms
)]

use core::fmt;

/// The values of "play".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    No,
    Yes,
}

#[rustfmt::skip]
impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::No => "no",
            Self::Yes => "yes",
        })
    }
}

/// The categories of "outlook".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outlook {
    Overcast,
    Rain,
    Sunny,
    /// Any other value.
    Unseen,
}

#[rustfmt::skip]
impl fmt::Display for Outlook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Overcast => "overcast",
            Self::Rain => "rain",
            Self::Sunny => "sunny",
            Self::Unseen => "(unseen)",
        })
    }
}

#[rustfmt::skip]
impl Outlook {
    /// Converts raw cell text, and returns `None` for a missing value.
    pub fn parse(text: &str) -> Option<Self> {
        const SPELLINGS: &[(&str, Outlook)] = &[
            ("overcast", Outlook::Overcast),
            ("rain", Outlook::Rain),
            ("sunny", Outlook::Sunny),
        ];
        let category = look_up(SPELLINGS, text, true);
        (!text.is_empty()).then_some(category.unwrap_or(Self::Unseen))
    }
}

/// The categories of "temperature".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Temperature {
    Cool,
    Hot,
    Mild,
    /// Any other value.
    Unseen,
}

#[rustfmt::skip]
impl fmt::Display for Temperature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Cool => "cool",
            Self::Hot => "hot",
            Self::Mild => "mild",
            Self::Unseen => "(unseen)",
        })
    }
}

#[rustfmt::skip]
impl Temperature {
    /// Converts raw cell text, and returns `None` for a missing value.
    pub fn parse(text: &str) -> Option<Self> {
        const SPELLINGS: &[(&str, Temperature)] = &[
            ("cool", Temperature::Cool),
            ("hot", Temperature::Hot),
            ("mild", Temperature::Mild),
        ];
        let category = look_up(SPELLINGS, text, true);
        (!text.is_empty()).then_some(category.unwrap_or(Self::Unseen))
    }
}

/// The categories of "humidity".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Humidity {
    High,
    Normal,
    /// Any other value.
    Unseen,
}

#[rustfmt::skip]
impl fmt::Display for Humidity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::High => "high",
            Self::Normal => "normal",
            Self::Unseen => "(unseen)",
        })
    }
}

#[rustfmt::skip]
impl Humidity {
    /// Converts raw cell text, and returns `None` for a missing value.
    pub fn parse(text: &str) -> Option<Self> {
        const SPELLINGS: &[(&str, Humidity)] = &[
            ("high", Humidity::High),
            ("normal", Humidity::Normal),
        ];
        let category = look_up(SPELLINGS, text, true);
        (!text.is_empty()).then_some(category.unwrap_or(Self::Unseen))
    }
}

/// The categories of "wind".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wind {
    Calm,
    Windy,
    /// Any other value.
    Unseen,
}

#[rustfmt::skip]
impl fmt::Display for Wind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Calm => "calm",
            Self::Windy => "windy",
            Self::Unseen => "(unseen)",
        })
    }
}

#[rustfmt::skip]
impl Wind {
    /// Converts raw cell text, and returns `None` for a missing value.
    pub fn parse(text: &str) -> Option<Self> {
        const SPELLINGS: &[(&str, Wind)] = &[
            ("calm", Wind::Calm),
            ("windy", Wind::Windy),
        ];
        let category = look_up(SPELLINGS, text, true);
        (!text.is_empty()).then_some(category.unwrap_or(Self::Unseen))
    }
}

/// One row. `None` and NaN are missing values, as is every field of the default.
#[rustfmt::skip]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    /// "outlook"
    pub outlook: Option<Outlook>,
    /// "temperature"
    pub temperature: Option<Temperature>,
    /// "humidity"
    pub humidity: Option<Humidity>,
    /// "wind"
    pub wind: Option<Wind>,
}

/// Returns the tree's label for one row.
#[rustfmt::skip]
pub fn predict(input: &Input) -> Label {
    match input.outlook {
        Some(Outlook::Rain) => {
            if input.wind == Some(Wind::Windy) {
                Label::No // 2 rows
            } else { // calm or anything else
                Label::Yes // 3 rows
            }
        }
        Some(Outlook::Sunny) => {
            if input.humidity == Some(Humidity::Normal) {
                Label::Yes // 2 rows
            } else { // high or anything else
                Label::No // 3 rows
            }
        }
        _ => Label::Yes, // overcast or anything else: 4 rows
    }
}

#[rustfmt::skip]
impl Input {
    /// Converts pairs of a column name and its raw cell text, such as a `&HashMap`.
    ///
    /// # Errors
    ///
    /// Fails if a cell is absent or unreadable.
    pub fn parse(
        cells: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, ParseError> {
        const REQUIRED_COLUMNS: [&str; 3] = [
            "humidity",
            "outlook",
            "wind",
        ];
        let mut absent = REQUIRED_COLUMNS.map(Some);
        let mut input = Self::default();
        for (column, text) in cells {
            if let Ok(index) = REQUIRED_COLUMNS.binary_search(&column.as_ref()) {
                absent[index] = None;
            }
            input.set_cell(column.as_ref(), text.as_ref())?;
        }
        let absent = absent.into_iter().flatten().next();
        absent.map_or(Ok(input), |column| Err(ParseError::Absent(column)))
    }

    fn set_cell(&mut self, column: &str, text: &str) -> Result<(), ParseError> {
        match column {
            "outlook" => self.outlook = Outlook::parse(text),
            "temperature" => self.temperature = Temperature::parse(text),
            "humidity" => self.humidity = Humidity::parse(text),
            "wind" => self.wind = Wind::parse(text),
            _ => {}
        }
        Ok(())
    }
}

/// Why [`Input::parse`] failed. Each variant holds the name of the column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    /// The row has no such cell.
    Absent(&'static str),
    /// The text is not a number.
    InvalidNumber(&'static str),
    /// The text is not an ISO date.
    InvalidDate(&'static str),
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent(column) => write!(formatter, "column {column:?} is absent"),
            Self::InvalidNumber(column) => write!(formatter, "column {column:?} needs a number"),
            Self::InvalidDate(column) => write!(formatter, "column {column:?} needs a date"),
        }
    }
}

impl core::error::Error for ParseError {}

/// Searches sorted spellings. Case folding changes only A to Z, as in training.
fn look_up<T: Copy>(spellings: &[(&str, T)], text: &str, ignores_case: bool) -> Option<T> {
    let index = spellings.binary_search_by(|(spelling, _)| {
        if ignores_case {
            let folded = text.bytes().map(|byte| byte.to_ascii_lowercase());
            spelling.bytes().cmp(folded)
        } else {
            spelling.cmp(&text)
        }
    });
    index.ok().map(|index| spellings[index].1)
}
