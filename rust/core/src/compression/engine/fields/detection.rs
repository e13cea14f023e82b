//! Tells data that has fields from the rest. It guides the encoder and is not in the format.

/// Whether a profile that knows fields will make data like `sample` smaller than a plain one does.
///
/// Logs, tables and JSON records gain where their values are numbers, so the test is for text with
/// many digits. Prose, source code and JSON with few numbers come out about the same either way.
pub fn has_fields(sample: &[u8]) -> bool {
    let share = |test: fn(&u8) -> bool| {
        100 * sample.iter().filter(|byte| test(byte)).count() / sample.len().max(1)
    };
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    share(u8::is_ascii_digit) >= 8 && share(is_control) < 3 && share(u8::is_ascii) >= 75
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::samples::prose;

    #[test]
    fn rows_with_numbers_have_fields() {
        let rows = |row: fn(u32) -> String| String::from_iter((0..200).map(row)).into_bytes();
        assert!(has_fields(&rows(|n| format!("{n}|{}|ok\r\n", n % 7))));
        assert!(has_fields(&rows(|n| format!(r#"{{"id":{n},"town":"Köln"}},"#))));
        assert!(has_fields(&rows(|n| format!(
            "12:{n:03} \x1b[32mINFO\x1b[0m worker 7 took job 4711 from its queue, in 12.5 ms\n"
        ))));
        assert!(!has_fields(&rows(|n| format!("\0\x01{n}\0\0"))));
        assert!(!has_fields(&prose(1, 5000)) && !has_fields(b""));
    }
}
