// What the neutral programs and their tests call.
use std::cell::RefCell;

#[derive(Debug, PartialEq)]
pub enum Failure {
    Code(f64),
    Other,
}

impl From<&str> for Failure {
    fn from(_: &str) -> Self {
        Self::Other
    }
}

thread_local! {
    pub static LOGGED: RefCell<String> = RefCell::default();
    pub static RECORDED: RefCell<Vec<f64>> = RefCell::default();
}

macro_rules! info {
    ($word:expr) => {
        LOGGED.with_borrow_mut(|log| log.push_str($word))
    };
}

pub fn capped(value: f64) -> f64 {
    value.min(5.0)
}

pub fn record(value: f64) {
    RECORDED.with_borrow_mut(|values| values.push(value));
}

pub fn times(count: f64) -> std::ops::Range<u8> {
    0..count as u8
}

pub fn get(key: &str) -> f64 {
    if key == "five" { 5.0 } else { 1.0 }
}
