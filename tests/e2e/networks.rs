//! Proxies, and clusters that lack one family of addresses. `tests/run ipv6` runs the first where there is no IPv4.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    net::{IpAddr, SocketAddr, TcpListener},
    sync::mpsc::{self, Receiver},
    thread,
};

use crate::support::*;

/// No Pod can look this name up, so only the proxy can deliver it.
const OUTSIDE: &str = "http://outside.test/module.tar.gz";

fn node() -> IpAddr {
    env::var("NODE_ADDRESS").unwrap().parse().unwrap()
}

/// Starts a proxy that has `archive` at [`OUTSIDE`] and forbids all else. It reports each request's first line.
fn proxy(archive: Vec<u8>) -> (SocketAddr, Receiver<String>) {
    let listener = TcpListener::bind((node(), 0)).unwrap();
    let (address, (report, asked)) = (listener.local_addr().unwrap(), mpsc::channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = if head[0].contains(OUTSIDE) { (200, &archive[..]) } else { (403, &[][..]) };
            let answer =
                format!("HTTP/1.1 {status} Proxy\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            let body = if head[0].starts_with("HEAD") { &[] } else { body };
            report.send(head[0].clone()).unwrap();
            client.write_all(&[answer.as_bytes(), body].concat()).unwrap();
        }
    });
    (address, asked)
}

#[test]
#[ignore = "needs the test cluster"]
fn behind_a_proxy_a_run_fetches_through_it_and_keeps_its_state_without_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.tf"), modules::VALUE).unwrap();
    let archive = folder.path().join("module.tar.gz");
    run("tar", &["-C", folder.path().to_str().unwrap(), "-czf", archive.to_str().unwrap(), "main.tf"]);
    let (address, asked) = proxy(fs::read(archive).unwrap());

    let space = Space::new("proxied");
    let (url, usual) = (format!("http://{address}"), "localhost,.svc,.cluster.local");
    let spellings = [["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"], ["http_proxy", "https_proxy", "no_proxy"]];
    for (engine, [http, https, exceptions]) in ENGINES.into_iter().zip(spellings) {
        let variables = [(http, &*url), (https, &*url), (exceptions, usual)]
            .map(|(name, value)| json!({"name": name, "value": value}));
        let stack = space.stack(
            &engine.to_lowercase(),
            json!({"engine": {"name": engine}, "sources": [{"module": {"address": OUTSIDE}}], "runner": {"env": variables}}),
        );
        assert_eq!(stack.is("Applied")["resourceCount"], 1);
        let asked: Vec<_> = asked.try_iter().collect();
        assert!(!asked.is_empty() && asked.iter().all(|line| line.contains(OUTSIDE)), "{asked:?}");
    }

    let addresses = space.list("pods")[0]["status"]["podIPs"].clone();
    let families = addresses.as_array().unwrap().iter().map(|it| it["ip"].as_str().unwrap().contains(':'));
    assert_eq!(families.collect::<Vec<_>>(), [node().is_ipv6()]);
}

#[test]
#[ignore = "needs the test cluster"]
fn the_hook_listens_on_ipv4_where_the_kernel_has_no_ipv6() {
    const AF_INET6: u32 = 10;
    const EAFNOSUPPORT: u32 = 97;
    // The kernel then refuses an IPv6 socket just as one does that was started with `ipv6.disable=1`.
    let profile = json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{
        "names": ["socket"], "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": AF_INET6}],
        "action": "SCMP_ACT_ERRNO", "errnoRet": EAFNOSUPPORT,
    }]});
    let profiles = format!("{}/kubelet/seccomp", env::var("CLUSTER_DIR").unwrap());
    fs::create_dir_all(&profiles).unwrap();
    fs::write(format!("{profiles}/no-ipv6.json"), profile.to_string()).unwrap();

    let space = Space::new("no-ipv6");
    let mut pod =
        read("/apis/apps/v1/namespaces/terrace-system/deployments/terrace").unwrap()["spec"]["template"].take();
    pod["spec"]["securityContext"]["seccompProfile"] = json!({"type": "Localhost", "localhostProfile": "no-ipv6.json"});
    pod["spec"]["serviceAccountName"] = json!("terrace-runner");
    space.apply(with(pod, json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "hook"}})));
    until("the hook to listen", || {
        let log = space.try_kubectl(&["logs", "hook"], "")?;
        if log.contains(r#""address":"0.0.0.0:8080""#) { Ok(()) } else { Err(log) }
    });
    space.kubectl(&["wait", "pod/hook", "--for=condition=Ready", "--timeout=120s"]);
    space.kubectl(&["delete", "pod/hook", "--wait=false"]);
}
