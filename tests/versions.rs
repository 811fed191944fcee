//! Image references, and the order between them.

#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "health/shared.rs"]
mod shared;

use std::cmp::Ordering::{self, Equal, Greater, Less};

use terrace::version::{Image, compare, repository_of};

fn digest(digit: char) -> String {
    format!("sha256:{}", digit.to_string().repeat(64))
}

fn order(left: &str, right: &str) -> Option<Ordering> {
    let [left, right] = [left, right].map(|text| Image::parse(text).unwrap_or_else(|cause| panic!("{text}: {cause}")));
    assert_eq!(compare(&left, &right), compare(&right, &left).map(Ordering::reverse), "{left} {right}");
    compare(&left, &right)
}

/// Each tag of a line against each later one.
fn check(lines: &[&str], expected: Option<Ordering>) {
    for line in lines {
        let images: Vec<String> = line.split(' ').map(|tag| format!("shop:{tag}")).collect();
        for (at, left) in images.iter().enumerate() {
            assert_eq!(order(left, left), Some(Equal), "{left}");
            for right in &images[at + 1..] {
                assert_eq!(order(left, right), expected, "{left} {right}");
            }
        }
    }
}

#[test]
fn a_reference_has_a_repository_and_a_version() {
    let pin = digest('a');
    for (text, repository, version) in [
        ("nginx", "docker.io/library/nginx", "latest"),
        ("library/nginx:1", "docker.io/library/nginx", "1"),
        ("index.docker.io/nginx:v1.2", "docker.io/library/nginx", "v1.2"),
        ("docker.io/team/a__b--c.d", "docker.io/team/a__b--c.d", "latest"),
        ("localhost/shop", "localhost/shop", "latest"),
        ("Builder/shop", "Builder/shop", "latest"),
        ("localhost:5000", "docker.io/library/localhost", "5000"),
        ("Registry.Example.com:5000/a/b:_RC", "registry.example.com:5000/a/b", "_RC"),
        ("[::1]:5000/shop:1", "[::1]:5000/shop", "1"),
        ("[::1]/shop", "[::1]/shop", "latest"),
        (&format!("example.com/shop@{pin}"), "example.com/shop", &pin),
        (&format!("example.com/shop:2@{pin}"), "example.com/shop", "2"),
    ] {
        let image = Image::parse(text).unwrap();
        assert_eq!((image.as_str(), image.repository(), image.version()), (text, repository, version));
        assert_eq!(repository_of(text).as_deref(), Some(repository));
    }
}

#[test]
fn a_bad_reference_is_refused_with_its_cause_and_not_its_text() {
    for (text, cause) in [
        ("", "is empty"),
        ("hunter2 ", "white space"),
        ("https://hunter2/a", "scheme"),
        (":1.0", "repository is missing"),
        ("example.com/", "repository is missing"),
        ("Hunter2", "lower case"),
        ("hunter2//a", "each part"),
        ("hunter2..a", "each part"),
        ("hunter2-", "each part"),
        ("hünter2", "each part"),
        ("hunter2:port/a", "registry"),
        ("-hunter2.com/a", "registry"),
        ("hunter2:", "tag is empty"),
        ("hunter2:-1", "must not begin"),
        ("hunter2:1:2", "may hold only"),
        ("hunter2:1.0+5", "may hold only"),
        (&format!("hunter2:{}", "1".repeat(129)), "longer than 128"),
        (&"a".repeat(256), "longer than 255"),
        ("hunter2@sha256:abc", "digest"),
        (&format!("hunter2@{}", digest('A')), "digest"),
    ] {
        let error = Image::parse(text).unwrap_err();
        assert!(error.contains(cause) && !error.contains("nter2"), "{text}: {error}");
        assert_eq!(repository_of(text), None);
    }
}

#[test]
fn these_ascend() {
    let lines = [
        "0 0.9 1 1.2 1.2.0.1 v1.2.1 1.10 1.99999999999999999999999 1.100000000000000000000000 2 99 100 123456",
        "1.9 2.0-alpha 2.0-alpha.1 2.0-alpha.1.1 2.0beta2 2.0-RC1 2.0-rc.9 2.0-rc-10 2.0 2.0.1-alpha",
        "1.9 2.0-SNAPSHOT 2.0",
        "2.0-preview.1 2.0-preview.2 2.0",
        "1.9-alpine 2.0-rc1-alpine 2.0-alpine 2.1 2.2-slim",
        "1.4.0-fffffff 1.5.0-0000000",
        "7.2-debian-12-r3 7.2-debian-12-r10 7.3-debian-11-r0",
        "1.0-2 1.0-10",
        "release-1.9 release-v1.10",
        "2023.12.1 2024.1 2024.05.10",
        "20231231 2024-01-05 20240510-abc1234 20240511",
        "20240510.2 20240510.10",
        "main-2024-05-10T09-00-00Z main-20240510100000 main-20240511-000000",
    ];
    check(&lines, Some(Less));
}

#[test]
fn these_are_one_version() {
    check(&["6 6.0 v6.0.0 V6.00", "2.0-rc1 2-RC.1", "2024-05-10 20240510"], Some(Equal));
    assert_eq!(order("nginx", "docker.io/library/nginx:latest"), Some(Equal));
    assert_ne!(Image::parse("shop:6"), Image::parse("shop:6.0"));
}

#[test]
fn these_have_no_order() {
    let lines = [
        "latest stable 1.0 3f9c2ab 4f9c2ab 1234567 7654321 12345678 20241399 sha-1234567 sha-2234567 1e10 2e10",
        "pr-45 pr-142 alpine3.19 alpine3.20 1234567-dirty 2234567-dirty",
        "1.0 1.0-alpine 1.0-1 1.0-r1 1.0-dev 1.0-jdk17 1.0-jdk21 1.0-rcx 1.0-prerelease",
        "1.0-a1b2c3d 1.0-a2b1c3d 1.0-1234567 1.0-2234567 1.0-rc.1234567 1.0-rc.2234567",
        "1.0-snapshot 1.0-pre 1.0-preview 1.0-rc1",
        "7.2-debian-11-r9 7.2-debian-12-r0",
        "2.0 2024.5.1 20240510 202405101200 api-1.0 web-2.0",
    ];
    check(&lines, None);
    assert_eq!(order("shop:1", "example.com/shop:2"), None);
}

#[test]
fn a_digest_matters_only_within_one_version() {
    let pinned = |tag: &str, digit| format!("shop{tag}@{}", digest(digit));
    assert_eq!(order(&pinned(":1", 'b'), &pinned(":2", 'a')), Some(Less));
    assert_eq!(order(&pinned(":1", 'a'), &pinned(":v1", 'a')), Some(Equal));
    assert_eq!(order(&pinned("", 'a'), &pinned("", 'a')), Some(Equal));
    assert_eq!(order(&pinned(":1", 'a'), &pinned(":1", 'b')), None);
    assert_eq!(order(&pinned(":1", 'a'), "shop:1"), None);
    assert_eq!(order(&pinned("", 'a'), "shop"), None);
}

#[test]
fn the_order_is_antisymmetric_and_transitive() {
    let mut random = fastrand::Rng::with_seed(6);
    let pins = ['a', 'b'].map(|digit| format!("@{}", digest(digit)));
    let parts: [&[&str]; 5] = [
        &["", "", "", "", "v", "app-"],
        &["1", "1.0", "1.0.0", "1.1", "01.1", "2", "2024.1", "20240510", "2024-05-10", "20240511-1200", "1234567", "x"],
        &["", "", "", "-alpha", "-rc1", "rc.1", "-rc.2", "-pre", "-snapshot"],
        &["", "", "", "", "-alpine", "-1", "-2", "-r1", "-r2"],
        &["", "", "", "", &pins[0], &pins[1]],
    ];
    let mut image = || Image::parse(&format!("shop:{}", parts.map(|part| part[random.usize(..part.len())]).concat()));
    let images: Vec<Image> = (0..300).map(|_| image().unwrap()).collect();
    let table: Vec<Vec<_>> = images.iter().map(|a| images.iter().map(|b| compare(a, b)).collect()).collect();
    let mut chains = 0;
    for (a, b) in (0..images.len()).flat_map(|a| (0..images.len()).map(move |b| (a, b))) {
        assert_eq!(table[a][b], table[b][a].map(Ordering::reverse), "{} {}", images[a], images[b]);
        let Some(first) = table[a][b].filter(|order| order.is_le()) else { continue };
        for (c, second) in table[b].iter().enumerate() {
            let Some(second) = second.filter(|order| order.is_le()) else { continue };
            assert_eq!(table[a][c], Some(first.then(second)), "{} {} {}", images[a], images[b], images[c]);
            chains += 1;
        }
    }
    assert!(chains > 50_000, "{chains}");
}

#[test]
fn any_text_is_refused_or_equal_to_itself() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = ["1", "0", "2024", "05", "20240510", ".", "-", "_", "T", "Z", "v", "rc", "r", ":", "/", "@", "é", "["];
    let (other, mut valid) = (Image::parse("shop:1.0").unwrap(), 0);
    for _ in 0..20_000 {
        let tag: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for image in [format!("shop:{tag}"), tag].iter().filter_map(|text| Image::parse(text).ok()) {
            assert_eq!(compare(&image, &image), Some(Equal));
            assert_eq!(compare(&image, &other), compare(&other, &image).map(Ordering::reverse), "{image}");
            assert_eq!(repository_of(image.repository()).as_deref(), Some(image.repository()), "{image}");
            valid += 1;
        }
    }
    assert!(valid > 5000, "{valid}");
}

#[test]
fn the_shared_cases_agree() {
    let Some(rows) = shared::table("versions.tsv") else { return };
    for row in &rows {
        let (left, right, is_disputed) = (&*row[0], &*row[1], row[5].starts_with("DISPUTED"));
        match &*row[2] {
            // There it stands for nothing installed. It is no target.
            "valid" if left.is_empty() => assert!(Image::parse(left).is_err()),
            "invalid" if is_disputed => assert_eq!(order(left, &format!("{left}:1")), None, "{row:?}"),
            _ if is_disputed => assert_eq!(order(left, right), None, "{row:?}"),
            "valid" => assert!(Image::parse(left).is_ok(), "{row:?}"),
            "invalid" => assert!(Image::parse(left).is_err(), "{row:?}"),
            "less" => assert_eq!(order(left, right), Some(Less), "{row:?}"),
            "equal" => assert_eq!(order(left, right), Some(Equal), "{row:?}"),
            "greater" => assert_eq!(order(left, right), Some(Greater), "{row:?}"),
            "unordered" => assert_eq!(order(left, right), None, "{row:?}"),
            other => panic!("unknown expectation {other}"),
        }
    }
}
