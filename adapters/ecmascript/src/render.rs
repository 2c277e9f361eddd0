//! The neutral form in JavaScript, TypeScript and TSX.

use sm_sdk::neutral::Dialect;
use sm_sdk::{RenderRequest, Rendered, Result, SourceFile};

use crate::runner::environment;
use crate::runner::package::Runner;

const JEST_MANIFEST: &str = r#"{ "babel": { "presets": ["@babel/preset-typescript"], "plugins": ["@babel/plugin-transform-modules-commonjs"] } }"#;

const MOCHA_MANIFEST: &str = r#"{ "type": "module", "scripts": { "test": "mocha --import=tsx *.test.*" } }"#;
const NODE_MANIFEST: &str = r#"{ "type": "module", "scripts": { "test": "tsx --test *.test.*" } }"#;

fn dialect(function: &'static str) -> Dialect {
    Dialect {
        operators: &[("and", "&&"), ("or", "||"), ("==", "==="), ("!=", "!==")],
        comment: "// A comment.",
        function,
        assign: "total = $0;",
        branch: "if ($0) {\n  $body\n}",
        repeat: "for (const _ of Array($0)) {\n  $body\n}",
        while_loop: "while ($0) {\n  $body\n}",
        give: "return $0;",
        raise: "throw new Failure($0);",
        recover: "try {\n  risky(a);\n} catch {\n  total = $0;\n}",
        rethrow: "try {\n  risky(a);\n} catch (error) {\n  throw error;\n}",
        emit: "console.warn(\"$0\");",
        record: "record($0);",
        leave: "break;",
        lookup: "total = get(\"five\");",
        count_matches: "total = matches(/^x/);",
        refuse: "abort(403);",
        test: "test(\"$0\", () => {\n  $body\n});",
        runs: "$0;",
        equals: "expect($0).toBe($1);",
        quick: "const start = performance.now();\n$0;\nexpect(performance.now() - start).toBeLessThan(60000);",
        fails: "failureOf(() => $0);",
        fails_with: "expect(failureOf(() => $0).code).toBe($1);",
        logs: "const warn = vi.spyOn(console, \"warn\");\n$0;\n\
               expect(warn).toHaveBeenCalledWith(\"$1\");\nwarn.mockRestore();",
        prompt: "const start = performance.now();\n$0;\nexpect(performance.now() - start).toBeLessThan(500);",
        fails_somehow: "expect(() => $0).toThrow();",
        records: "recorded.length = 0;\n$0;\nexpect(recorded.at(-1)).toBe($1);",
        ..Default::default()
    }
}

pub fn project(request: &RenderRequest) -> Result<Rendered> {
    // Each language gets another form of function.
    let (extension, dialect) = match request.language.as_str() {
        "typescript" => (
            "ts",
            dialect(
                "export function $0(a: number, b: number): number {\n  let total: number = a;\n  $body\n}",
            ),
        ),
        "tsx" => (
            "tsx",
            dialect(
                "export const $0 = <T extends number,>(a: T, b: T) => {\n  let total = a as number;\n  $body\n};",
            ),
        ),
        _ => ("js", dialect("export const $0 = function (a, b) {\n  let total = a;\n  $body\n};")),
    };
    let (runner, project) = environment::with_runner(&request.project)?;
    if let Some(packages) = environment::packages_of(&project) {
        std::os::unix::fs::symlink(packages, project.root.join("node_modules"))?;
    }
    let (manifest, of_runner) = match runner {
        Runner::Vitest => (r#"{ "type": "module" }"#, "import { expect, test, vi } from \"vitest\";"),
        Runner::Jest => (JEST_MANIFEST, "import { expect, test, jest as vi } from \"@jest/globals\";"),
        Runner::Mocha => (MOCHA_MANIFEST, "import { expect, vi } from \"./support.js\";\nconst test = it;"),
        Runner::NodeTest => (
            NODE_MANIFEST,
            "import { test } from \"node:test\";\nimport { expect, vi } from \"./support.js\";",
        ),
    };
    let support =
        [("support.js", include_str!("../worker/conformance-support.mjs")), ("package.json", manifest)];
    let mut rendered = Rendered {
        project,
        support: support.map(|(path, text)| SourceFile::new(path, text)).into(),
        ..Default::default()
    };
    // Starting a worker costs more than running many tests, so programs share their test files.
    for (index, programs) in request.programs.chunks(8).enumerate() {
        let mut tests = format!(
            "{of_runner}\nimport {{ failureOf, recorded }} from \"./support.js\";\n\
            test(\"loads\", () => expect(failureOf).toBeDefined());\n"
        );
        for program in programs {
            let (name, function) = (&program.name, dialect.function(program, request.spread)?);
            let module = format!(
                "import {{ Failure, abort, capped, get, matches, record, risky }} from \"./support.js\";\n\n{function}"
            );
            rendered.modules.push(SourceFile::new(format!("{name}.{extension}"), module));
            tests +=
                &format!("\nimport {{ {name} }} from \"./{name}.{extension}\";\n{}", dialect.tests(program)?);
        }
        rendered.tests.push(SourceFile::new(format!("programs{index}.test.{extension}"), tests));
    }
    Ok(rendered)
}
