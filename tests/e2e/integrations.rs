//! MCP, the plugin, the action, and the reports for other tools.

use serde_json::Value;
use sm_tests::{Project, Ran, repository, tools};

use crate::harness::Sm;

fn clients() -> std::path::PathBuf {
    tools::python("clients", "mcp jsonschema pyyaml").join("bin/python")
}

fn script(project: &Project, name: &str) -> std::process::Command {
    let mut command = project.command(clients());
    command.arg(repository().join("tests/scripts").join(name));
    command
}

#[test]
fn the_official_client_can_use_every_tool() {
    let project = Project::of_case("python/five-levels");
    project.edit("test_shop.py", "import shop\n", "import os, shop\nos.write(1, b'noise\\n')\n");
    project.commit();
    Ran::of(
        script(&project, "mcp_client.py")
            .arg(env!("CARGO_BIN_EXE_sm-mcp"))
            .arg(&project.root)
            .current_dir("/"),
    )
    .exits(0)
    .prints("all tools work");
}

#[test]
fn the_action_keeps_one_comment_and_survives_a_read_only_token() {
    let project = Project::of_case("python/five-levels");
    project.commit();
    project.edit("test_shop.py", "shop.total(3, 4, 5) == 17", "shop.total(3, 4, 5)");
    Ran::of(script(&project, "action_steps.py").arg(repository()).arg(env!("CARGO_BIN_EXE_sm")))
        .exits(0)
        .prints("the action works");
}

#[test]
fn reports_are_valid_by_their_published_schemas() {
    let schemas =
        tools::node("schemas", "@microsoft/jest-sarif mutation-testing-report-schema").join("node_modules");
    let project = Project::of_case("python/five-levels");
    project.sm("map shop.py --sarif ../sarif.json --mutation-report ../elements.json").exits(0);
    for (report, package, schema) in [
        ("../sarif.json", "@microsoft/jest-sarif", "sarif-2.1.0*.json"),
        ("../elements.json", "mutation-testing-report-schema", "mutation-testing-report-schema.json"),
    ] {
        Ran::of(script(&project, "validate.py").arg(report).arg(schemas.join(package)).arg(schema)).exits(0);
        assert!(
            project.read(report).contains("stock >= 0")
                || project.read(report).contains("\"replacement\":\">=\"")
        );
    }
}

#[test]
fn the_plugin_is_whole_and_names_only_what_exists() {
    let read = |path: &str| std::fs::read_to_string(repository().join(path)).unwrap();
    let json = |path: &str| serde_json::from_str::<Value>(&read(path)).unwrap();
    let (marketplace, plugin) =
        (json(".claude-plugin/marketplace.json"), json("integrations/plugin/.claude-plugin/plugin.json"));
    assert!(marketplace["name"].is_string() && marketplace["owner"]["name"].is_string());
    assert_eq!(
        (&marketplace["plugins"][0]["name"], &marketplace["plugins"][0]["source"]),
        (&plugin["name"], &"./integrations/plugin".into())
    );
    assert_eq!(plugin["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        json("integrations/plugin/.mcp.json")["mcpServers"]["shadow-mirror"],
        serde_json::json!({ "command": "sm", "args": ["mcp"] })
    );

    let (project, tools) = (Project::new(&[]), read("host/src/serve/mcp/tools.rs"));
    for page in ["commands/shadow-mirror.md", "agents/validator.md", "skills/proving-tests/SKILL.md"]
        .map(|path| read(&format!("integrations/plugin/{path}")))
    {
        assert!(page.starts_with("---\n") && page.split("---\n").nth(1).unwrap().contains("description: "));
        for code in page.split('`').skip(1).step_by(2) {
            assert!(
                !code.starts_with("sm_") || tools.contains(&format!("name: \"{code}\"")),
                "there is no tool {code}"
            );
            if let Some(command) = code.strip_prefix("sm ") {
                let help =
                    project.sm(&format!("{} --help", command.split(' ').next().unwrap())).exits(0).stdout;
                assert!(
                    command.split(' ').filter(|word| word.starts_with("--")).all(|flag| help.contains(flag)),
                    "{code}"
                );
            }
        }
    }
}

#[test]
fn completions_and_the_manual_know_the_commands() {
    let project = Project::new(&[]);
    project.sm("completions bash").exits(0).prints("--fail-on-gap");
    project.sm("man").exits(0).prints(".TH sm").prints("SM VERIFY");
}
