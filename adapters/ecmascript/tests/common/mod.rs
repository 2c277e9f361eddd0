use sm_adapter_ecmascript::Ecmascript;
use sm_sdk::{Adapter, Edit, Module, ParseRequest};

pub fn parse_under(version: u32, source: &str) -> Module {
    let (file, rubric) =
        (tempfile::NamedTempFile::new().unwrap(), sm_rubric::Rubric::published(version).unwrap());
    std::fs::write(&file, source).unwrap();
    let table = |name: &str| (name.to_owned(), serde_json::json!(rubric.table(name, "ecmascript")));
    let operators = rubric.operators().into_iter().map(table).collect();
    Ecmascript
        .parse(&ParseRequest {
            file: file.path().into(),
            path: if source.contains("/>") { "a.tsx" } else { "a.ts" }.into(),
            operators,
            ..Default::default()
        })
        .unwrap()
}

/// What the operators that `is_wanted` make of a function's body. Every mutant must parse.
pub fn mutants_of(version: u32, body: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let (before, after) = ("function f() { ", " }");
    let module = parse_under(version, &format!("{before}{body}{after}"));
    let mut bodies = Vec::new();
    for site in &module.sites {
        for mutant in &site.mutants {
            let text = Edit::apply(&mutant.edits, &module.text).unwrap();
            assert_eq!(parse_under(version, &text).syntax_error, None, "{text}");
            bodies.extend(
                is_wanted(&site.operator).then(|| text[before.len()..text.len() - after.len()].to_owned()),
            );
        }
    }
    bodies
}

/// What `operator` makes of a whole file under version 4. Every mutant must parse.
#[allow(dead_code, reason = "each test program uses its own part of this")]
pub fn declared_mutants(source: &str, operator: &str) -> Vec<String> {
    let module = parse_under(4, source);
    assert_eq!(module.syntax_error, None, "{source}");
    let mutants = module.sites.iter().filter(|site| site.operator == operator).flat_map(|site| &site.mutants);
    let texts = Vec::from_iter(mutants.map(|mutant| Edit::apply(&mutant.edits, &module.text).unwrap()));
    texts.iter().for_each(|text| assert_eq!(parse_under(4, text).syntax_error, None, "{text}"));
    texts
}
