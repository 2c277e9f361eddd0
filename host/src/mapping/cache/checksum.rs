//! Lines of JSON that each start with their own hash, so that damage is noticed.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sm_model::digest;

pub fn to_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    format!("{} {json}\n", &digest(&json)[..16])
}

pub fn from_line<T: DeserializeOwned>(line: &str) -> Option<T> {
    let (hash, json) = line.trim_end().split_once(' ')?;
    (digest(json)[..16] == *hash).then(|| serde_json::from_str(json).ok()).flatten()
}

#[test]
fn a_line_that_was_changed_or_cut_reads_as_nothing() {
    let line = to_line(&[1, 2]);
    assert_eq!(from_line(&line), Some([1, 2]));
    for damaged in [&line.replace("[1,", "[3,"), &line[..line.len() - 2], ""] {
        assert_eq!(from_line::<[u8; 2]>(damaged), None);
    }
}
