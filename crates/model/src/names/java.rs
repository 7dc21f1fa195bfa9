//! Java names, as the JVM and its agents write them into perf maps.

use std::borrow::Cow;

/// A class that the JVM generates is named by its address, and a lambda's also by when it was loaded. Both differ
/// from run to run: `Main$$Lambda$1/0x00007f5a20000a08.run` is `Main$$Lambda.run`.
pub(super) fn without_class_numbers(name: Cow<'_, str>) -> Cow<'_, str> {
    let shorter = ["$$Lambda", "LambdaForm$"].into_iter().find_map(|mark| {
        let rest = name.split_once(mark)?.1.trim_start_matches(|c: char| c.is_ascii_uppercase());
        let class = &name[..name.len() - rest.len()];
        let rest = rest.strip_prefix('$').map_or(rest, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let address =
            rest.strip_prefix(['/', '.', '+']).filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))?;
        let address = address.strip_prefix("0x").unwrap_or(address);
        Some(format!("{class}{}", address.trim_start_matches(|c: char| c.is_ascii_hexdigit())))
    });
    shorter.map_or(name, Cow::Owned)
}

/// `None` if nothing shows that the name is Java's.
pub(super) fn tidy(name: &str) -> Option<&str> {
    let bracket = memchr::memchr(b'(', name.as_bytes());
    let (method, signature) = bracket.map_or((name, None), |at| (&name[..at], Some(&name[at + 1..])));
    // An agent writes `Lorg/app/Db;.get(I)V`. As in stackcollapse-perf.pl, the package's slash tells that the `L`
    // is no part of the name.
    if let Some(method) = method.strip_prefix('L').filter(|method| starts_with_package(method)) {
        return Some(method);
    }
    let (_, returned) = signature?.split_once(')')?;
    if is_descriptor(returned) && !method.is_empty() {
        return Some(method);
    }
    // The JVM itself writes `int org.app.Db.get(int)`.
    let (result, method) = method.split_once(' ')?;
    let is_java = returned.is_empty() && is_dotted(result.trim_end_matches("[]")) && is_dotted(method);
    (is_java && method.contains('.')).then_some(method)
}

/// An agent cuts long names short, even before the class's semicolon.
fn starts_with_package(method: &str) -> bool {
    let end = method.find(|c: char| !c.is_alphanumeric() && !"_$/".contains(c)).unwrap_or(method.len());
    let (class, rest) = method.split_at(end);
    let ends_class =
        rest.is_empty() || rest.starts_with("::") || rest.split_once(';').is_some_and(|(end, _)| !end.contains(' '));
    class.starts_with(char::is_lowercase) && class.contains('/') && ends_class
}

/// `V`, `[I` or `Ljava/lang/String;`, whose end may be cut off.
fn is_descriptor(text: &str) -> bool {
    match text.trim_start_matches('[').as_bytes() {
        [primitive] => b"BCDFIJSVZ".contains(primitive),
        [b'L', class @ ..] => !class.contains(&b' '),
        _ => false,
    }
}

fn is_dotted(text: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_$/<>+-".contains(c));
    text.split('.').all(is_part)
}
