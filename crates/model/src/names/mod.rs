//! The one spelling of a function's name, whichever reader found it.

mod arguments;
mod java;
mod rust;

use std::borrow::Cow;

/// Spells a demangled or JIT name as every output shows it.
///
/// Rust names lose their hashes, and are demangled if the tool before left that half done or undone. C++ and Java
/// names lose their argument lists and signatures. Other parentheses stay.
pub fn tidy_name(name: &str) -> Cow<'_, str> {
    let name = name.trim();
    let tidy = rust::tidy(name).or_else(|| java::tidy(name).map(Cow::Borrowed));
    let tidy = tidy.unwrap_or_else(|| arguments::remove(name));
    if has(&tidy, b'$') { java::without_class_numbers(tidy) } else { tidy }
}

/// Generic names run to kilobytes, on which `str::contains` is several times slower.
fn has(name: &str, byte: u8) -> bool {
    memchr::memchr(byte, name.as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use super::tidy_name;

    #[track_caller]
    fn check(cases: &[(&str, &str)]) {
        for (name, expected) in cases {
            assert_eq!(tidy_name(name), *expected, "{name}");
            assert_eq!(tidy_name(expected), *expected, "a second time");
        }
    }

    #[test]
    fn rust_names_lose_their_hashes() {
        check(&[
            ("app::parse::h0123456789abcdef", "app::parse"),
            ("app::parse::h0123456789abcdef.llvm.4711", "app::parse"),
            ("<app[3f2a9c1b5d7e8f60]::Db as core[a1b2c3d4e5f6071]::Drop>::drop", "<app::Db as core::Drop>::drop"),
            ("_$LT$app..Db$u20$as$u20$core..Drop$GT$::drop::h0123456789abcdef", "<app::Db as core::Drop>::drop"),
            ("app::main::_$u7b$$u7b$closure$u7d$$u7d$", "app::main::{{closure}}"),
            ("_ZN3app5parse17h0123456789abcdefE", "app::parse"),
            ("_RNvCs1234_3app5parse", "app::parse"),
        ]);
    }

    #[test]
    fn cpp_names_lose_their_arguments() {
        check(&[
            ("Db::get(std::map<int, void (*)(int)> const&) const &", "Db::get"),
            ("Box<(Mode)0>::run(int)", "Box<(Mode)0>::run"),
            ("(anonymous namespace)::scan(char*)", "(anonymous namespace)::scan"),
            ("db::(anonymous namespace)::Scan::~Scan()", "db::(anonymous namespace)::Scan::~Scan"),
            ("run(int) const::{lambda(int)#1}::operator()(int) const", "run::{lambda(int)#1}::operator()"),
            ("operator<<(std::ostream&, Row const&)", "operator<<"),
            ("Row::operator< <int>(int)", "Row::operator< <int>"),
            ("Row::operator->()", "Row::operator->"),
            ("Row::operator char const*() const", "Row::operator char const*"),
            ("operator new[](unsigned long)", "operator new[]"),
            ("cooperator(int)", "cooperator"),
            ("name[abi:cxx11](int)", "name[abi:cxx11]"),
            ("scan(int) [clone .cold]", "scan [clone .cold]"),
            ("scan(int)@plt", "scan@plt"),
            ("scan(std::vector<int, std::alloc", "scan"),
        ]);
    }

    #[test]
    fn java_names_lose_their_signatures() {
        check(&[
            ("Lorg/app/Db;.get(Ljava/lang/String;I)[B", "org/app/Db;.get"),
            ("Lorg/app/Db;.<init>(Ljava/lang/Str", "org/app/Db;.<init>"),
            ("Lorg/app/Db$Row;::get", "org/app/Db$Row;::get"),
            ("Lorg/app/VeryLongCl", "org/app/VeryLongCl"),
            ("org.app.Db.get(I)V", "org.app.Db.get"),
            ("org.app.Db.get(I)Ljava/lang/String;", "org.app.Db.get"),
            ("byte[] org.app.Db.get(java.lang.String, int)", "org.app.Db.get"),
            ("void Main.<init>()", "Main.<init>"),
            ("void Main$$Lambda$1/0x00007f5a20000a08.run()", "Main$$Lambda.run"),
            ("Main$$Lambda/0x00007f5a20000a08.accept", "Main$$Lambda.accept"),
            ("Lorg/app/Db$$Lambda$12.0x0000000800c01a08;::run", "org/app/Db$$Lambda;::run"),
            ("org.app.Db$$Lambda$3/1831932724.get", "org.app.Db$$Lambda.get"),
            ("java.lang.invoke.LambdaForm$MH/0x00007f5a20001000.invoke", "java.lang.invoke.LambdaForm$MH.invoke"),
        ]);
    }

    #[test]
    fn other_names_stay() {
        let names = [
            "net/http.(*Server).Serve",
            "main.Map[go.shape.func(int) int]",
            "<fn(u8) -> u8 as app::Run>::run",
            "core::ptr::drop_in_place<(A, [u8; 4])>",
            "app::handle",
            "table[abc]::get",
            "StubRoutines (1)",
            "LazyCompile:*get /srv/app(2)/db.js:10",
            "GC Thread(1)",
            "get(app.py:12)",
            "Handler.parse (service.py)",
            "Load.run.<locals>.<lambda> (my app.py)",
            "_Run (app.py)",
            "<module> (<string>)",
            "_find_and_load (<frozen importlib._bootstrap>)",
            "Lib/os.py:walk",
            "Load",
            "Lock::wait",
            "Outer$Inner$1",
            "_Run",
            "größe::解析",
            "",
        ];
        check(&names.map(|name| (name, name)));
    }
}
