//! Judges by the name and the shape of a Secret's entry whether it is secret.

/// A word of a name that holds one of these names a secret: `PGPASSWORD`.
const SECRET_PARTS: [&str; 7] = ["password", "passwd", "passphrase", "passcode", "secret", "token", "credential"];
/// So does a word that ends in one of these: `apikey`.
const SECRET_ENDINGS: [&str; 5] = ["key", "keys", "pass", "pwd", "pw"];
const SECRET_WORDS: [&str; 17] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "cred",
    "creds",
    "dsn",
    "hmac",
    "jwt",
    "otp",
    "pat",
    "pin",
    "psk",
    "salt",
    "sas",
    "seed",
    "signature",
];
/// What the clouds call a region: `AWS_REGION`, `ARM_LOCATION`, `CLOUDSDK_COMPUTE_ZONE`.
const PLACE_WORDS: [&str; 6] = ["region", "regions", "location", "locations", "zone", "zones"];
const LONGEST_PLACE: usize = 30;
const LONGEST_WORD: usize = 63;

/// `dbAdmin_PASSWORD` has the words `db`, `admin` and `password`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in name.chars() {
        if after_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower_case = character.is_ascii_lowercase();
        spaced.push(if character.is_ascii_alphabetic() { character.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub(crate) fn names_a_secret(name: &str) -> bool {
    words(name).iter().any(|word| {
        SECRET_WORDS.contains(&word.as_str())
            || SECRET_PARTS.iter().any(|part| word.contains(part))
            || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    })
}

/// A plan is full of these words, so hiding one would hide nothing and would garble the plan.
pub(crate) fn is_keyword(value: &str) -> bool {
    ["true", "false", "null"].iter().any(|keyword| value.eq_ignore_ascii_case(keyword))
}

/// The other ways to write a boolean in a variable of the environment.
pub(crate) fn is_switch(value: &str) -> bool {
    ["0", "1", "yes", "no", "on", "off"].iter().any(|switch| value.eq_ignore_ascii_case(switch))
}

/// Whether `value`, in an entry called `name`, is a region or a zone.
pub(crate) fn is_place(name: &str, value: &str) -> bool {
    let mut words = words(name);
    // OpenStack has `OS_REGION_NAME`.
    words.pop_if(|last| last == "name");
    let names_a_place = words.last().is_some_and(|last| PLACE_WORDS.contains(&last.as_str()));
    if names_a_secret(name) {
        return names_a_place && is_compass_region(value);
    }
    let is_short_name = value.len() <= LONGEST_PLACE && is_word(&value.replace(' ', "-")) && !value.contains('.');
    is_compass_region(value) || (names_a_place && is_short_name)
}

/// The regions and zones of AWS and Google can be told by their shape alone: `eu-west-1a`, `europe-west4-b`.
fn is_compass_region(value: &str) -> bool {
    const AREAS: [&str; 17] = [
        "af",
        "africa",
        "ap",
        "asia",
        "australia",
        "ca",
        "cn",
        "eu",
        "europe",
        "il",
        "me",
        "mx",
        "northamerica",
        "sa",
        "southamerica",
        "us",
        "us-gov",
    ];
    const DIRECTIONS: [&str; 9] =
        ["central", "east", "north", "northeast", "northwest", "south", "southeast", "southwest", "west"];
    let Some(first_digit) = value.find(|character: char| character.is_ascii_digit()) else { return false };
    let (name, number_and_zone) = value.split_at(first_digit);
    let Some((area, direction)) = name.trim_end_matches('-').rsplit_once('-') else { return false };
    AREAS.contains(&area) && DIRECTIONS.contains(&direction) && number_and_zone.len() <= "10-a".len()
}

/// Whether `value` reads as a name, such as `postgres` or `db.example.com`, and not as something generated.
pub(super) fn is_word(value: &str) -> bool {
    let is_readable = |part: &str| {
        let has_digit = part.contains(|character: char| character.is_ascii_digit());
        part.chars().all(char::is_alphanumeric) && part.len() <= if has_digit { 15 } else { 20 }
    };
    value.len() <= LONGEST_WORD && value.split(['-', '_', '.']).all(is_readable)
}
