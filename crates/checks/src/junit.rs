//! A reader of JUnit XML that loses no case, however the suites are nested.

use std::path::{Path, PathBuf};

use autoland_model::check::TestResult;
use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::{excerpt, report};

/// The variable that tells a check where to write its report.
pub(crate) const VARIABLE: &str = "AUTOLAND_JUNIT";

const MAX_DEPTH: usize = 64;

/// One `<testcase>`.
#[derive(Default)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) class: String,
    pub(crate) file: String,
    /// The name of the innermost suite around it.
    pub(crate) suite: String,
    failed: bool,
    skipped: bool,
    reason: String,
    pub(crate) printed: String,
}

impl Case {
    pub(crate) fn result(&self) -> TestResult {
        if self.failed {
            let text = format!("{}\n{}", self.reason.trim(), self.printed.trim());
            TestResult::Failed(excerpt::reason(&text))
        } else if self.skipped {
            TestResult::Skipped
        } else {
            TestResult::Passed
        }
    }

    /// Takes in a child element that has just ended.
    fn add(&mut self, element: &Element) {
        match &*element.tag {
            "failure" | "error" => {
                self.failed = true;
                // Most runners repeat the message in the text.
                if !element.text.contains(element.message.lines().next().unwrap_or_default()) {
                    self.reason.extend([&element.message, "\n"]);
                }
                self.reason.extend([&element.text, "\n"]);
            }
            "skipped" => self.skipped = true,
            "system-out" | "system-err" => {
                // pytest writes these headings even when nothing was captured.
                let is_heading =
                    |line: &str| line.starts_with("---") && line.contains(" Captured ");
                let lines = element.text.lines().filter(|l| !l.is_empty() && !is_heading(l));
                self.printed.extend(lines.flat_map(|line| [line, "\n"]));
            }
            _ => {}
        }
    }
}

/// An element that has not ended yet.
struct Element {
    tag: String,
    name: String,
    message: String,
    text: String,
    case: Option<Case>,
}

pub(crate) fn path(scratch: &Path) -> PathBuf {
    scratch.join("junit.xml")
}

/// The cases of the report at `path`, `None` if there is none, or why it cannot be used.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<Case>>, String> {
    let unusable = |reason: &str| format!("The JUnit report cannot be used: {reason}.");
    let xml = report::read(path).map_err(|reason| unusable(&reason))?;
    xml.map(|xml| parse(&xml).map_err(|error| unusable(&error.to_string()))).transpose()
}

fn parse(xml: &str) -> Result<Vec<Case>, Box<dyn std::error::Error>> {
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut cases, mut has_root) = (Vec::<Element>::new(), Vec::new(), false);
    loop {
        let text = match reader.read_event()? {
            Event::Start(_) if open.len() == MAX_DEPTH => return Err("it nests too deeply".into()),
            Event::Start(start) => {
                has_root = true;
                open.push(element(&start, &open)?);
                continue;
            }
            Event::End(_) => {
                let ended = open.pop().ok_or("it closes an element that is not open")?;
                match (open.last_mut(), ended.case) {
                    (_, Some(case)) => cases.push(case),
                    (Some(parent), case) => adopt(parent, &Element { case, ..ended }, &mut cases),
                    (None, None) => {}
                }
                continue;
            }
            Event::Text(text) => text.xml10_content(),
            Event::CData(text) => text.xml10_content(),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                unescape(&written).map_or(written.clone(), String::from).into()
            }
            Event::Eof if !has_root => return Err("it holds no XML".into()),
            Event::Eof if open.is_empty() => return Ok(cases),
            Event::Eof => return Err("it is cut short".into()),
            _ => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(&text);
        }
    }
}

fn adopt(parent: &mut Element, child: &Element, cases: &mut Vec<Case>) {
    if let Some(case) = &mut parent.case {
        case.add(child);
    } else if matches!(&*child.tag, "failure" | "error") {
        // A failure of the suite itself, such as its set-up, is a case with no name.
        let mut case = Case { suite: parent.name.clone(), ..Case::default() };
        case.add(child);
        cases.push(case);
    }
}

fn element(start: &BytesStart<'_>, open: &[Element]) -> Result<Element, quick_xml::Error> {
    let attribute = |name| -> Result<String, quick_xml::Error> {
        let Some(found) = start.try_get_attribute(name)? else { return Ok(String::new()) };
        Ok(found.normalized_value(XmlVersion::Implicit1_0)?.into_owned())
    };
    let (tag, name) = (start.local_name().into_inner().to_owned(), attribute("name")?);
    let mut case = None;
    if tag == "testcase" {
        let suite = open.iter().rfind(|element| element.tag == "testsuite");
        let status = attribute("status")?;
        case = Some(Case {
            name: name.clone(),
            class: attribute("classname")?,
            file: attribute("file")?,
            suite: suite.map(|suite| suite.name.clone()).unwrap_or_default(),
            failed: matches!(&*status, "fail" | "failed" | "error"),
            skipped: matches!(&*status, "notrun" | "disabled" | "skipped"),
            ..Case::default()
        });
    }
    Ok(Element { tag, name, message: attribute("message")?, text: String::new(), case })
}
