//! `sm verify --apply`: adds the accepted candidates to their test files.

use std::collections::BTreeMap;
use std::path::Path;

use sm_model::Verification;
use sm_sdk::abi::Request;
use sm_sdk::{Candidate, CandidateRequest};

use super::Proposal;
use crate::error::{Error, Result};
use crate::mapping::cache::hash_of_file;
use crate::project::adapters::Adapter;
use crate::project::context::Context;
use crate::system::files::{self, Output};

/// `hashes` are those of the project's files from before the verification. No file is written unless all can be.
/// Says whether anything was added.
pub fn apply(
    context: &Context,
    proposals: &[Proposal],
    verification: &Verification,
    hashes: &BTreeMap<String, String>,
) -> Result<bool> {
    if verification.joint.as_ref().is_some_and(|joint| !joint.safe) {
        context.console.warn("nothing was appended, since the accepted tests are not safe together");
        return Ok(false);
    }
    let mut by_file: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (proposal, ruling) in
        proposals.iter().zip(&verification.verdicts).filter(|(_, ruling)| ruling.accepted)
    {
        let additions = ruling.test_file.as_ref().map(|path| by_file.entry(path).or_default());
        // One test may be proposed for several gaps.
        if let Some(additions) = additions.filter(|additions| !additions.contains(&proposal.candidate_src)) {
            additions.push(proposal.candidate_src.clone());
        }
    }
    let prepare = |(path, additions): (&String, Vec<String>)| {
        let file = context.root.join(path);
        let bytes = with_additions(context.adapters.for_file(path)?.0, &file, additions)?;
        if hashes.get(path) != Some(&hash_of_file(&file)) {
            return Err(Error::in_file(&file, "it has changed since the tests were verified")
                .hint("verify them again"));
        }
        Ok((Output::check(&file)?, bytes))
    };
    let writes = by_file.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    Output::write_together(&writes).map(|()| !writes.is_empty())
}

/// All the bytes that `file` has, and the lines of `additions` among them with its own line ends.
fn with_additions(adapter: &Adapter, file: &Path, additions: Vec<String>) -> Result<Vec<u8>> {
    let join = |file: &Path, additions| {
        let request = CandidateRequest { file: file.to_owned(), additions, ..Default::default() };
        adapter.ask::<Candidate>(&Request::Join { request })
    };
    let (before, after) = (join(file, Vec::new())?.text, join(file, additions)?);
    if let Some(name) = after.replaced.first() {
        return Err(Error::in_file(file, format!("a candidate would redefine `{name}`"))
            .hint("give it a name that neither the file nor another candidate has"));
    }
    let (old, end) = (
        std::fs::read(file).map_err(|error| Error::in_file(file, error))?,
        if before.contains("\r\n") { "\r\n" } else { "\n" },
    );
    let (mut kept, mut bytes) =
        (before.lines().zip(old.split_inclusive(|&byte| byte == b'\n')).peekable(), Vec::new());
    for line in after.text.lines() {
        let own = kept.next_if(|(text, _)| *text == line).map_or(line.as_bytes(), |(_, own)| own);
        bytes.extend([own, if own.ends_with(b"\n") { "" } else { end }.as_bytes()].concat());
    }
    // The file may declare an encoding in which these bytes say something else.
    let folder = files::scratch()?;
    let trial = folder.path().join(file.file_name().unwrap_or_default());
    files::write(&trial, &bytes)?;
    let is_as_verified = join(&trial, Vec::new()).is_ok_and(|read| read.text.lines().eq(after.text.lines()));
    let by_hand =
        || Error::in_file(file, "the tests cannot be added in its encoding").hint("append them by hand");
    is_as_verified.then_some(bytes).ok_or_else(by_hand)
}
