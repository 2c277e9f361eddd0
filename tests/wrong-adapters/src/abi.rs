//! Headers of another ABI major, and of another layout. The host must call nothing in them.
#![allow(dead_code, unsafe_code, non_camel_case_types)]

macro_rules! header {
    ($name:ident, $version:literal, $call:ty) => {
        mod $name {
            use abi_stable::library::{CheckTypeLayout, LibHeader, RootModule, RootModuleResult};
            use abi_stable::sabi_types::VersionStrings;

            #[repr(C)]
            #[derive(abi_stable::StableAbi)]
            #[sabi(kind(Prefix(prefix_ref = VtableRef)))]
            pub struct Vtable {
                #[sabi(last_prefix_field)]
                pub call: $call,
            }

            impl RootModule for VtableRef {
                abi_stable::declare_root_module_statics! {VtableRef}
                const BASE_NAME: &'static str = "sm_adapter";
                const NAME: &'static str = "sm_adapter";
                const VERSION_STRINGS: VersionStrings = VersionStrings::new($version);
            }

            extern "C" fn construct() -> RootModuleResult {
                std::process::abort()
            }

            #[unsafe(export_name = concat!("sm_adapter_", stringify!($name)))]
            static HEADER: LibHeader = {
                // SAFETY: the constructor returns nothing, so it returns nothing of a wrong type.
                unsafe { LibHeader::from_constructor::<VtableRef>(construct, CheckTypeLayout::Yes) }
            };
        }
    };
}

header!(future, "2.0.0", u64);
header!(reshaped, "1.0.0", u64);
