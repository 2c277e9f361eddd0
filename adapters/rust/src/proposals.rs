//! Stubs, the text of tests, and test files with proposed tests in them.

use sm_sdk::syntax::{Syntax, ancestors, descendants, lines_at_margin, named_children};
use sm_sdk::{Candidate, CandidateRequest, Gap, Result, StubRequest};

use crate::nodes::{field, is_for_tests};
use crate::parse_tree;

pub fn stubs(request: &StubRequest) -> Result<Vec<String>> {
    let text = &request.module.text;
    let tree = parse_tree(&request.path, text)?;
    let stub = |gap: &Gap| {
        let node = &request.module.nodes[gap.node];
        let function = tree
            .root_node()
            .descendant_for_byte_range(node.span.start, node.span.end)
            .unwrap_or(tree.root_node());
        let is_inline = gap.test_file.as_ref().is_some_and(|file| *file == request.file);
        let call = call(
            function,
            &node.qualname,
            &if is_inline { "super".into() } else { module_path(request, gap) },
            text,
        );
        let has = |wanted: &str| gap.sites.iter().all(|(kind, _)| kind == wanted);
        let gives = function.child_by_field_name("return_type").map(|declared| &text[declared.byte_range()]);
        let check = match gives {
            Some(declared) if has("raise") && declared.contains("Result") => {
                format!("assert!(matches!({call}, Err(<ERROR>)));")
            }
            Some(_) if !has("effect") && !has("emit") => format!("assert_eq!({call}, <EXPECTED>);"),
            _ => format!("{call};\n    assert_eq!(<ACTUAL>, <EXPECTED>);"),
        };
        let advice: String =
            gap.advice.iter().map(|line| format!("    // {}\n", sm_sdk::syntax::one_line(line))).collect();
        let name = format!("{}_{}", node.qualname, gap.level)
            .to_lowercase()
            .replace(|letter: char| !letter.is_alphanumeric(), "_");
        let start = if call.ends_with(".await") { "#[tokio::test]\nasync fn" } else { "#[test]\nfn" };
        format!("{start} {name}() {{\n{advice}    {check}\n}}\n")
    };
    Ok(request.gaps.iter().map(stub).collect())
}

/// How a test in another file names the module. One outside `src` sees only what the crate makes public.
fn module_path(request: &StubRequest, gap: &Gap) -> String {
    let package =
        request.file.ancestors().find(|folder| folder.join("Cargo.toml").is_file()).unwrap_or(&request.file);
    let manifest = std::fs::read_to_string(package.join("Cargo.toml")).unwrap_or_default();
    let named = manifest.lines().find_map(|line| line.strip_prefix("name")?.split('"').nth(1));
    let is_inside = gap.test_file.as_ref().is_some_and(|file| file.starts_with(package.join("src")));
    let top = named.filter(|_| !is_inside).unwrap_or("crate").replace('-', "_");
    let own = request.file.strip_prefix(package.join("src")).unwrap_or("".as_ref()).with_extension("");
    let parts = own
        .iter()
        .map(|part| part.to_string_lossy())
        .filter(|part| !matches!(&**part, "lib" | "main" | "mod"));
    parts.fold(top, |path, part| format!("{path}::{part}"))
}

fn call(function: Syntax<'_>, qualname: &str, module: &str, text: &str) -> String {
    let parameters = named_children(field(function, "parameters"));
    let placeholder = |parameter: &Syntax<'_>| {
        let name = text[field(*parameter, "pattern").byte_range()].trim_start_matches("mut ");
        format!("<{}>", if name.contains(['(', '{']) { "value" } else { name })
    };
    let arguments =
        Vec::from_iter(parameters.iter().filter(|one| one.kind() == "parameter").map(placeholder)).join(", ");
    let is_async = text[function.start_byte()..field(function, "name").start_byte()].contains("async ");
    let callee = match parameters.first().filter(|first| first.kind() == "self_parameter") {
        Some(_) => format!("<receiver>.{}", &text[field(function, "name").byte_range()]),
        None => format!("{module}::{}", qualname.replace('.', "::")),
    };
    format!("{callee}({arguments}){}", if is_async { ".await" } else { "" })
}

/// The text of each test, by the last part of its name.
pub fn test_sources(text: &str, names: &[String]) -> Result<Vec<String>> {
    let tree = parse_tree("a test file", text)?;
    let parts = descendants(tree.root_node(), |part| part.kind() != "function_item");
    let source = |name: &String| {
        let is_it = |part: &&Syntax<'_>| {
            part.kind() == "function_item"
                && name.rsplit("::").next() == Some(&text[field(**part, "name").byte_range()])
        };
        let is_in_its_module = |part: &&Syntax<'_>| {
            let mut modules = ancestors(**part).filter(|outer| outer.kind() == "mod_item");
            modules.all(|module| name.split("::").any(|own| own == &text[field(module, "name").byte_range()]))
        };
        let found = parts.iter().filter(is_it).find(is_in_its_module);
        found.map(|&test| lines_at_margin(test, text, "string_literal").join("\n")).unwrap_or_default()
    };
    Ok(names.iter().map(source).collect())
}

/// They join the module of tests that ends the file. A file of the product that has none gets one.
pub fn join(request: &CandidateRequest) -> Result<Candidate> {
    let old = std::fs::read_to_string(&request.file).unwrap_or_default();
    let tree = parse_tree(&request.file.to_string_lossy(), &old)?;
    let items = named_children(tree.root_node());
    let ending = items.last().filter(|last| last.kind() == "mod_item" && is_for_tests(**last, &old));
    let body = ending.and_then(|module| module.child_by_field_name("body"));
    let is_product = request.file.iter().any(|part| part == "src")
        && !items.iter().any(|item| item.kind() == "function_item" && is_for_tests(*item, &old));
    let (place, indent, before, after) = match body {
        Some(body) => (body.end_byte() - 1, "    ", "", ""),
        None if is_product => {
            (old.len(), "    ", "\n#[cfg(test)]\nmod more_tests {\n    use super::*;\n", "}\n")
        }
        None => (old.len(), "", "", ""),
    };
    let mut added = before.to_owned();
    for addition in &request.additions {
        let own = parse_tree("a proposed test", addition)?;
        let lines = lines_at_margin(own.root_node(), addition, "string_literal");
        added.push('\n');
        added.extend(
            lines.iter().map(|line| if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") }),
        );
    }
    added += after;
    let added = if old.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
    // The compiler refuses a name that is there twice, but a new function may hide one that `use super::*` brings in.
    Ok(Candidate { text: [&old[..place], &added, &old[place..]].concat(), ..Default::default() })
}
