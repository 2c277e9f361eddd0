//! Pins the messages. Adapters that are already compiled speak exactly this, so a field leaves `wire.json` only
//! if both sides do as well without it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sm_sdk::abi::Request;
use sm_sdk::{
    Baseline, Candidate, Description, Diagnosis, End, Error, Layout, Module, Rendered, RunReport, Start,
    Status,
};

fn is_within(pinned: &Value, now: &Value) -> bool {
    match (pinned, now) {
        (Value::Object(pinned), _) => {
            pinned.iter().all(|(key, value)| now.get(key).is_some_and(|now| is_within(value, now)))
        }
        (Value::Array(pinned), Value::Array(now)) => {
            pinned.len() == now.len() && pinned.iter().zip(now).all(|(one, other)| is_within(one, other))
        }
        _ => pinned == now,
    }
}

fn check<T: Serialize + DeserializeOwned>(name: &str) {
    let pinned = serde_json::from_str::<Value>(include_str!("wire.json")).unwrap()[name].take();
    let now = json!(serde_json::from_value::<T>(pinned.clone()).unwrap());
    assert!(is_within(&pinned, &now), "{name} no longer reads and writes what was pinned: {now:#}");
}

#[test]
fn every_pinned_field_is_still_read_and_written() {
    check::<Vec<Request>>("requests");
    check::<Description>("description");
    check::<Module>("module");
    check::<Layout>("layout");
    check::<Diagnosis>("diagnosis");
    check::<Candidate>("candidate");
    check::<Rendered>("rendered");
    check::<Baseline>("baseline");
    check::<RunReport>("report");
    check::<Vec<End>>("ends");
    check::<Vec<Result<(), Error>>>("answers");
}

#[test]
fn what_is_newer_than_the_reader_is_taken_in_the_safe_way() {
    let report: RunReport =
        serde_json::from_value(json!({ "end": "new", "start": "new", "new": 1 })).unwrap();
    assert_eq!((report.end, report.start, report.loaded), (End::Fault, Start::Fresh, false));
    assert_eq!(serde_json::from_value::<Status>(json!("new")).unwrap(), Status::Failed);
    assert!(matches!(serde_json::from_value(json!({ "call": "new", "with": 1 })).unwrap(), Request::Unknown));
}
