//! A gate never passes on what it did not check, and nothing leaks.

use crate::harness::scenarios;

scenarios! {
    "fail-closed":
        action_shallow_push action_stale_base full_tmp_blamed_on_sm gates_pass_on_nothing
        github_cache_variables ignore_rule_matches_nothing lsp_bad_message lsp_ignore_in_text lsp_no_workspace
        lsp_unsaved_lines mcp_read_only mcp_silent_baseline mcp_warnings pre_commit_args pre_commit_untracked
        ratchet_far_loss ratchet_guard_deleted ratchet_narrowed_settings receipt_offset_time
        reports_of_a_cut_run seal_perfect_score_forged secrets_in_cache_and_reports tracked_but_ignored;
    and
}
