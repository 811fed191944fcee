//! Hands `spec.credentials` to Git, SSH and the engine, through files and variables and never through arguments.

use std::{
    env,
    fmt::Write,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use percent_encoding::utf8_percent_encode;
use terrace_core::{
    api::stack::Credential,
    stack::run::{Attempt, Ending},
};

use crate::pod::{PRIVATE_DIR, Run, cluster::Data, secrets::URL_UNSAFE, shell::Environment};

/// Keys of a credential's Secret that name or verify, and are no secret.
pub(crate) const PUBLIC_KEYS: [&str; 3] = ["username", "known_hosts", "ca.crt"];
/// Keys of a credential's Secret that are secret, whatever `spec.publicKeys` says.
pub(crate) const SECRET_KEYS: [&str; 4] = ["password", "token", "identity", "ssh-privatekey"];

#[derive(Default)]
struct Files {
    git_config: String,
    git_store: String,
    netrc: String,
    ssh_config: String,
    trusts_more: bool,
    environment: Environment,
}

fn write_private(folder: &Path, name: &str, content: &str) -> std::io::Result<String> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    // SSH rejects a key with Windows line ends or without a last one, and any that others can read.
    fs::write(&path, format!("{}\n", content.replace("\r\n", "\n").trim_end()))?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
    Ok(path.display().to_string())
}

pub(super) async fn install(run: &Run, credentials: &[Credential]) -> Attempt<Environment> {
    let mut found = Vec::new();
    for credential in credentials {
        found.push((credential, run.cluster.secret_data(&credential.secret_name).await?));
    }
    write(Path::new(PRIVATE_DIR), &found)
}

/// The user's name and the password in a credential's Secret, if it has a password or a token.
pub(crate) fn login(data: &Data) -> Option<(String, String)> {
    let password = text_in(data, "password").or_else(|| text_in(data, "token"))?;
    // Hosts that take a token as the password take any name with it.
    Some((text_in(data, "username").unwrap_or_else(|| "x-access-token".into()), password))
}

fn text_in(data: &Data, key: &str) -> Option<String> {
    data.get(key).map(|value| String::from_utf8_lossy(value).trim_end_matches(['\r', '\n']).to_string())
}

/// Writes the files into `folder`, and returns the variables that lead programs to them.
pub(crate) fn write(folder: &Path, credentials: &[(&Credential, Data)]) -> Attempt<Environment> {
    let mut files = Files::default();
    for (index, (credential, data)) in credentials.iter().enumerate() {
        files
            .add(folder, index, &credential.host, data)
            .map_err(|ending| ending.within(&format!("Secret {}", credential.secret_name)))?;
    }
    let mut environment = files.environment;
    let mut set = |name: &str, value: String| environment.push((name.into(), value));
    set("GIT_TERMINAL_PROMPT", "0".into());

    // The user's own files are included, so that what `prepare` or a volume sets up still counts.
    let own_config = env::var("GIT_CONFIG_GLOBAL").unwrap_or_else(|_| "~/.gitconfig".into());
    let mut config = format!("[include]\npath = {own_config:?}\n[safe]\ndirectory = *\n{}", files.git_config);
    if let Some(authorities) = env::var("GIT_SSL_CAINFO").ok().filter(|_| files.trusts_more) {
        let _ = writeln!(config, "[http]\nsslCAInfo = {authorities:?}");
    }
    if !files.git_store.is_empty() {
        let _ = writeln!(
            config,
            "[credential]\nhelper = store --file {}",
            write_private(folder, "git-credentials", &files.git_store)?
        );
    }
    set("GIT_CONFIG_GLOBAL", write_private(folder, "gitconfig", &config)?);
    if !files.netrc.is_empty() {
        let own = env::var_os("NETRC").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".netrc")));
        let own = own.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        set("NETRC", write_private(folder, "netrc", &(files.netrc + &own))?);
    }
    if !files.ssh_config.is_empty() {
        let config = write_private(folder, "ssh-config", &format!("Include ~/.ssh/config\n{}", files.ssh_config))?;
        set("GIT_SSH_COMMAND", format!("{} -F {config}", env::var("GIT_SSH_COMMAND").unwrap_or_else(|_| "ssh".into())));
    }
    if files.trusts_more {
        let usual = env::var("SSL_CERT_DIR").unwrap_or_else(|_| "/etc/ssl/certs:/etc/pki/tls/certs".into());
        set("SSL_CERT_DIR", format!("{usual}:{}/authorities", folder.display()));
        // Git would let this override the host's own authority. It becomes the default for the other hosts instead.
        set("GIT_SSL_CAINFO", String::new());
    }
    Ok(environment)
}

impl Files {
    fn add(&mut self, folder: &Path, index: usize, host: &str, data: &Data) -> Attempt<()> {
        let text = |key: &str| text_in(data, key);
        let (token, authority) = (text("token"), text("ca.crt"));
        let (login, identity) = (login(data), text("identity").or(text("ssh-privatekey")));
        if login.is_none() && identity.is_none() && authority.is_none() {
            return Err(Ending::invalid("it has none of the keys password, token, identity and ca.crt"));
        }
        if let Some((user, password)) = &login {
            self.add_password(host, user, password);
        }
        if let Some(token) = token {
            self.environment.push((format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_")), token));
        }
        if let Some(identity) = identity {
            let known_hosts = text("known_hosts").ok_or_else(|| {
                Ending::invalid(format!(
                    "it has an SSH key but no key known_hosts, so {host} cannot be verified; use ssh-keyscan"
                ))
            })?;
            let identity = write_private(folder, &format!("identity-{index}"), &identity)?;
            let known_hosts = write_private(folder, &format!("known-hosts-{index}"), &known_hosts)?;
            let name = host
                .rsplit_once(':')
                .filter(|_| !host.ends_with(']'))
                .map_or(host, |(name, _)| name)
                .trim_matches(['[', ']']);
            let _ = writeln!(
                self.ssh_config,
                "Host {name}\nIdentityFile {identity}\nIdentitiesOnly yes\nUserKnownHostsFile {known_hosts}\nStrictHostKeyChecking yes\nBatchMode yes"
            );
        }
        if let Some(authority) = authority {
            let path = write_private(folder, &format!("authorities/{index}.crt"), &authority)?;
            let _ = writeln!(self.git_config, "[http \"https://{host}/\"]\nsslCAInfo = {path}");
            self.trusts_more = true;
        }
        Ok(())
    }

    fn add_password(&mut self, host: &str, user: &str, password: &str) {
        let [encoded_user, encoded] = [user, password].map(|text| utf8_percent_encode(text, URL_UNSAFE));
        let _ = writeln!(self.git_store, "https://{encoded_user}:{encoded}@{host}");
        // The engine reads this for plain downloads. The format has no way to quote a space.
        if ![user, password].iter().any(|text| text.is_empty() || text.contains(char::is_whitespace)) {
            let _ = writeln!(self.netrc, "machine {host} login {user} password {password}");
        }
    }
}
