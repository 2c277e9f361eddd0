fn main() -> std::process::ExitCode {
    shadow_mirror::main()
}
