use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use sm_evidence::{Bundle, Flaw, Outcome, Phase, Receipt, canonical, reference};

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        proptest::num::f64::NORMAL.prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(any::<String>(), inner, 0..4)
                .prop_map(|map| map.into_iter().collect()),
        ]
    })
}

fn bundle_of(evidence: Value, phase: Phase) -> Bundle {
    let receipt = Receipt::new(phase, Outcome::Inconclusive, "2030-01-02T03:04:05Z", reference(&evidence));
    Bundle { receipt, evidence }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn canonical_text_is_ascii_and_reads_back(value in any_json()) {
        let text = canonical(&value);
        prop_assert!(text.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }

    #[test]
    fn a_bundle_verifies_however_it_was_laid_out(value in any_json(), phase in 0..7usize, claim in any::<String>()) {
        let mut bundle = bundle_of(value, Phase::ALL[phase]);
        bundle.receipt.hypothesis = claim;
        let read: Bundle = serde_json::from_str(&serde_json::to_string_pretty(&bundle).unwrap()).unwrap();
        prop_assert_eq!(read.verify(), Ok(()));
        prop_assert_eq!(read, bundle);
    }

    #[test]
    fn other_evidence_is_refused(one in any_json(), other in any_json()) {
        prop_assume!(one != other);
        let bundle = Bundle { evidence: other, ..bundle_of(one, Phase::Review) };
        let is_refused = matches!(bundle.verify(), Err(Flaw::Altered { .. }));
        prop_assert!(is_refused);
    }
}

#[test]
fn the_spelling_is_that_of_python() {
    let value = json!({"é": "\u{7f}😀\n\u{1}", "b": [1.0, 1e16, 1.5e-5, 0.0001, -3], "a": null});
    let expected = r#"{"a":null,"b":[1.0,1e+16,1.5e-05,0.0001,-3],"\u00e9":"\u007f\ud83d\ude00\n\u0001"}"#;
    assert_eq!(canonical(&value), expected);
}

#[test]
fn a_malformed_receipt_is_refused() {
    let sound = bundle_of(json!(1), Phase::Review).receipt;
    assert_eq!(
        Receipt { schema_version: "2.0".into(), ..sound.clone() }.verify(),
        Err(Flaw::Version("2.0".into()))
    );
    assert_eq!(Receipt { ts: "2027-01-02T03:04:05.678+00:00".into(), ..sound.clone() }.verify(), Ok(()));
    assert_eq!(Receipt { ts: "yesterday".into(), ..sound.clone() }.verify(), Err(Flaw::Malformed("ts")));
    let in_paris = Receipt { ts: "2027-01-02T03:04:05 Paris".into(), ..sound.clone() };
    assert_eq!(in_paris.verify(), Err(Flaw::Malformed("ts")));
    for digest in ["1".to_owned(), "G".repeat(64)] {
        let receipt = Receipt { evidence_ref: format!("sha256:{digest}"), ..sound.clone() };
        assert_eq!(receipt.verify(), Err(Flaw::Malformed("evidence_ref")));
    }
}

#[test]
fn a_flaw_names_what_is_wrong() {
    assert!(Flaw::Version("2.0".into()).to_string().contains("schema_version is \"2.0\""));
    assert_eq!(Flaw::Malformed("ts").to_string(), "its ts is malformed");
    assert!(Flaw::Altered { found: "sha256:1".into() }.to_string().contains("hashes to sha256:1"));
}

#[test]
fn the_python_package_reads_writes_and_verifies_bundles_as_this_crate_does() {
    use proptest::strategy::ValueTree;

    let spoilers: [fn(&mut Bundle); 5] = [
        |_| {},
        |bundle| bundle.receipt.ts = "2030-01-02T03:04:05.25Z".into(),
        |bundle| bundle.receipt.ts = "2030-01-02 03:04".into(),
        |bundle| bundle.receipt.schema_version = "2.0".into(),
        |bundle| bundle.evidence = json!([bundle.evidence]),
    ];
    let any_bundle = (any_json(), 0..7usize, any::<String>(), 0..spoilers.len()).prop_map(
        |(value, phase, claim, spoiler)| {
            let mut bundle = bundle_of(value, Phase::ALL[phase]);
            (bundle.receipt.instrumentation, bundle.receipt.hypothesis) = (vec![claim.clone()], claim);
            spoilers[spoiler](&mut bundle);
            bundle
        },
    );
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let bundles = prop::collection::vec(any_bundle, 500).new_tree(&mut runner).unwrap().current();
    let lines = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("bundles.jsonl");
    std::fs::write(&lines, bundles.iter().map(|bundle| format!("{}\n", json!(bundle))).collect::<String>())
        .unwrap();

    let python = std::process::Command::new("python3")
        .args(["-B", "tests/bundles.py"])
        .env("PYTHONPATH", "../integrations/python")
        .stdin(std::fs::File::open(lines).unwrap())
        .output()
        .unwrap();
    let said = String::from_utf8(python.stdout).unwrap();
    assert_eq!(said.lines().count(), bundles.len(), "{}", String::from_utf8_lossy(&python.stderr));
    for (bundle, line) in bundles.iter().zip(said.lines()) {
        assert_eq!(line, format!("{} {}", u8::from(bundle.verify().is_ok()), canonical(&json!(bundle))));
    }
}
