//! Reads the bot's comment as a person does.

/// A line of its table.
pub struct Row<'a> {
    pub stack: &'a str,
    pub result: &'a str,
    pub plan: &'a str,
}

pub fn rows(body: &str) -> impl Iterator<Item = Row<'_>> {
    body.lines().filter_map(|line| {
        let cells: Vec<&str> =
            line.strip_prefix("| Stack ")?.split('|').map(|cell| cell.trim_matches([' ', '`', '*'])).collect();
        Some(Row { stack: cells[0], result: cells[1], plan: cells[3] })
    })
}

pub fn shows(body: &str, stack: &str, plan: &str) -> bool {
    rows(body).any(|row| row.stack == stack && row.plan == plan)
}

pub fn asks(body: &str) -> bool {
    rows(body).any(|row| row.result == "Needs approval")
}

pub fn summary(body: &str) -> &str {
    body.lines().find_map(|line| line.strip_prefix("### Terrace: ")).unwrap_or_default()
}

/// The commit that it is about.
pub fn commit(body: &str) -> u64 {
    body.split_once("ommit `").unwrap().1[..7].parse().unwrap()
}

pub fn tells_of_merge(body: &str) -> bool {
    body.contains("Merged at commit")
}

pub fn tells_of_closing(body: &str) -> bool {
    body.contains("Nothing of commit")
}
