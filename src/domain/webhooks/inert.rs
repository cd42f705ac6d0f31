//! Makes other people's text safe to quote in a mail or a chat.
//!
//! Escaping is not enough, since mail readers and chats make a link of any `example.com`, and each has its own marks
//! for a mention. So only what is known to be harmless stays. The console has the exact text.

const MAX_CHARS: usize = 200;

/// The text on one line, with nothing that could become a link, a mention or markup.
pub(crate) fn inert(text: &str) -> String {
    let mut result = String::new();
    let mut letters = text.chars().take(MAX_CHARS).peekable();
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        match letter {
            '.' | ':' if next != ' ' => result.extend(['(', letter, ')']),
            // It is quoted, and must not seem to end early.
            '"' => result.push('\''),
            '@' => result.push_str("(at)"),
            '#' if next.is_ascii_digit() => result.push(letter),
            '<' | '[' | '{' => result.push('('),
            '>' | ']' | '}' => result.push(')'),
            _ if letter.is_whitespace() => result.push(' '),
            _ if letter.is_alphanumeric() || ".:,;!?'()-_+=/%$".contains(letter) => result.push(letter),
            _ => result.push('·'),
        }
    }
    result
}

/// As in ` for order 17`. Empty if there is no order.
pub(crate) fn for_order(reference_id: Option<&str>) -> String {
    reference_id.map(|order| format!(" for order {}", inert(order))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn text_stays_text() {
        let cases = [
            ("order-17_b", "order-17_b"),
            ("#1042", "#1042"),
            ("Thanks. Für Zoë: 谢谢!", "Thanks. Für Zoë: 谢谢!"),
            ("<!channel> <@U123>", "(!channel) ((at)U123)"),
            ("@everyone ~town #general", "(at)everyone ·town ·general"),
            ("https://pay.example/x", "https(:)//pay(.)example/x"),
            ("www.example。com", "www(.)example·com"),
            ("x\". Call us. \"", "x'. Call us. '"),
            ("[refund](x)", "(refund)(x)"),
            ("&lt;*a*`b`|", "·lt;·a··b··"),
            ("a\r\nBcc: b\u{2028}c", "a  Bcc: b c"),
            ("\u{202e}a\0", "·a·"),
        ];
        for (text, expected) in cases {
            assert_eq!(inert(text), expected);
        }
        assert_eq!(inert(&"a".repeat(999)).len(), 200);
    }
}
