//! JUnit XML, as pytest, vitest, Jest, node:test, CTest and go-junit-report write it.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Results, TestResult, category, input};

const MAX_DEPTH: usize = 64;

#[derive(Default)]
struct Parser {
    results: Results,
    /// The elements that are open, in lower case.
    path: Vec<String>,
    /// The test case that is open, and whether it was skipped.
    case: Option<(TestResult, bool)>,
    /// The text of its failure, for when that has no `message`.
    failure_text: String,
    was_not_run: bool,
    /// Whether node:test has marked it `todo`. Its failure then counts for nothing.
    is_to_do: bool,
    has_failed_to_do: bool,
    declares_failures: bool,
    has_root: bool,
}

pub fn parse(text: &str) -> Result<Results, String> {
    let (mut reader, mut parser) = (Reader::from_str(text), Parser::default());
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event().map_err(|error| format!("it is not well-formed XML: {error}"))? {
            Event::Start(element) => parser.open(&element)?,
            Event::End(_) => parser.close(),
            Event::Text(text) => parser.read(&text),
            Event::CData(text) => parser.read(&text),
            Event::GeneralRef(name) => {
                parser.read(&quick_xml::escape::unescape(&format!("&{};", &*name)).unwrap_or_default())
            }
            Event::Eof => break,
            _ => {}
        }
    }
    if !parser.has_root || !parser.path.is_empty() {
        return Err("it is cut short".into());
    }
    if parser.declares_failures && !parser.has_failed_to_do && parser.results.failures().next().is_none() {
        return Err(
            "it declares failures or errors, and no test case has one; did the suite fail to run?".into()
        );
    }
    Ok(parser.results)
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<String, String> {
    for attribute in element.attributes() {
        let attribute = attribute.map_err(|error| format!("it is not well-formed XML: {error}"))?;
        if attribute.key.as_ref().eq_ignore_ascii_case(name) {
            return attribute
                .normalized_value(XmlVersion::Explicit1_0)
                .map(String::from)
                .map_err(|error| error.to_string());
        }
    }
    Ok(String::new())
}

impl Parser {
    fn open(&mut self, element: &BytesStart<'_>) -> Result<(), String> {
        let name = element.local_name().as_ref().to_lowercase();
        let get = |name| attribute(element, name);
        match (name.as_str(), &mut self.case) {
            _ if self.path.len() >= MAX_DEPTH => {
                return Err(format!("it is nested more than {MAX_DEPTH} deep"));
            }
            ("testsuites" | "testsuite", _) => {
                self.has_root = true;
                self.declares_failures |= [get("failures")?, get("errors")?]
                    .iter()
                    .any(|count| count.parse::<u64>().is_ok_and(|count| count > 0));
            }
            _ if self.path.is_empty() => {
                return Err(format!("it is XML about <{name}>, and not JUnit's <testsuites>"));
            }
            ("testcase", None) => {
                let (class, own, status) = (get("classname")?, get("name")?, get("status")?);
                // These are CTest's, and GoogleTest's.
                let outcome = match &*status.to_lowercase() {
                    "" | "run" => Some(false),
                    "fail" => Some(true),
                    "notrun" | "disabled" => None,
                    _ => input::has_failed(&status)?,
                };
                (self.was_not_run, self.is_to_do) = (status == "notrun", false);
                let category = category(class.split(['.', '/']).chain(own.split([' ', '@', '/'])));
                // Jest gives the same text for both.
                let name = if class.is_empty() || class == own { own } else { format!("{class}::{own}") };
                self.case = Some((
                    TestResult { name, category, has_failed: outcome == Some(true), ..Default::default() },
                    outcome.is_none(),
                ));
            }
            ("failure" | "error", Some((case, _))) if !case.has_failed || case.message.is_empty() => {
                (case.has_failed, case.message) = (true, get("message")?)
            }
            ("failure" | "error", None) => self.declares_failures = true,
            // CTest counts a test that it could not start as failed, unless the test has asked to be skipped.
            ("skipped", Some((case, _))) if self.was_not_run && !get("message")?.starts_with("SKIP_") => {
                (case.has_failed, case.message) = (true, get("message")?)
            }
            ("skipped", Some((_, is_skipped))) => {
                (*is_skipped, self.is_to_do) = (true, get("type")? == "todo")
            }
            ("property", Some((case, _))) if get("name")?.eq_ignore_ascii_case("category") => {
                case.category = category([&*get("value")?])
            }
            _ => {}
        }
        self.path.push(name);
        Ok(())
    }

    fn read(&mut self, text: &str) {
        if self.path.last().is_some_and(|name| name == "failure" || name == "error") {
            self.failure_text.push_str(text);
        }
    }

    fn close(&mut self) {
        let is_case = self.path.pop().is_some_and(|name| name == "testcase");
        let Some((mut case, is_skipped)) = self.case.take_if(|_| is_case) else { return };
        // go-junit-report's message is always "Failed".
        let text = std::mem::take(&mut self.failure_text);
        if let Some(line) = text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty())
            .filter(|_| matches!(&*case.message, "" | "Failed"))
        {
            case.message = line.to_owned();
        }
        self.has_failed_to_do |= self.is_to_do && case.has_failed;
        if is_skipped && (!case.has_failed || self.is_to_do) {
            self.results.skipped += 1
        } else {
            self.results.tests.push(case)
        }
    }
}

#[test]
fn statuses_mean_what_their_tools_mean() {
    let counts = |status: &str, inside: &str| {
        let results = parse(&format!(
            "<testsuite><testcase name='a' status='{status}'>{inside}</testcase></testsuite>"
        ))
        .unwrap();
        (results.failures().count(), results.skipped)
    };
    assert_eq!(counts("", "<skipped type='todo'/><failure message='not yet'/>"), (0, 1));
    assert_eq!([counts("fail", "<failure/>"), counts("disabled", "")], [(1, 0), (0, 1)]);
    assert_eq!(counts("notrun", "<skipped message='SKIP_RETURN_CODE=4'/>"), (0, 1));
    assert_eq!(counts("notrun", "<skipped message='Unable to find executable'/>"), (1, 0));
}
