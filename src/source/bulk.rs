//! How much a reply would take once it is parsed. `0,` is two bytes to send, and dozens to hold.

/// A page of 200 contract calls or of 10,000 events has under half as many objects and lists, and values.
const MOST_OBJECTS: usize = 50_000;
const MOST_VALUES: usize = 400_000;

/// Of the JSON that has arrived so far. It also counts signs within strings, which are few.
#[derive(Default)]
pub(super) struct Bulk {
    pub bytes: usize,
    objects: usize,
    values: usize,
}

impl Bulk {
    pub fn add(&mut self, chunk: &[u8]) {
        self.bytes += chunk.len();
        self.objects += memchr::memchr2_iter(b'{', b'[', chunk).count();
        self.values += memchr::memchr_iter(b',', chunk).count();
    }

    pub fn has_too_many_parts(&self) -> bool {
        self.objects > MOST_OBJECTS || self.values > MOST_VALUES
    }
}
