fn main() -> std::process::ExitCode {
    shadow_mirror::mcp_main()
}
