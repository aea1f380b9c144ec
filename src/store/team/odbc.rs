//! An ODBC connection string, as pyodbc passes it to Microsoft's driver.
//!
//! The driver that we use has a parser too, but it skips options that it does not know. Here each is honoured or
//! refused. No error quotes a value, since a badly quoted password may have run into any of them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use tiberius::{AuthMethod, Config, EncryptionLevel};

/// Each option that is taken, and then its synonyms.
const TAKEN: [&[&str]; 16] = [
    &["Driver"],
    &["Server", "Address", "Addr", "Host"],
    &["Database"],
    &["UID", "User", "User ID"],
    &["PWD", "Password"],
    &["Trusted_Connection"],
    &["Authentication"],
    &["Encrypt"],
    &["TrustServerCertificate"],
    &["HostNameInCertificate"],
    &["MultiSubnetFailover"],
    &["ApplicationIntent"],
    &["APP"],
    &["WSID"],
    // These change nothing: one statement runs at a time, and within our own time limit.
    &["MARS_Connection"],
    &["Connection Timeout", "Connect Timeout", "LoginTimeout", "Timeout"],
];

/// Options of ODBC and ADO.NET that cannot be honoured, after what to do about them.
const REFUSED: [(&str, &str); 6] = [
    ("give Server and Database instead", "DSN,FileDSN,SaveFile,Data Source,Initial Catalog,AttachDBFileName"),
    ("write Server=host,port instead", "Port"),
    ("write Trusted_Connection instead", "Integrated Security"),
    ("add the certificate to this machine's trusted roots instead", "ServerCertificate"),
    ("name an availability group's listener in Server instead", "Failover_Partner,FailoverPartnerSPN"),
    (
        "remove it",
        "AnsiNPW,AutoTranslate,ClientCertificate,ClientKey,ColumnEncryption,ConnectRetryCount,ConnectRetryInterval,\
         Description,IpAddressPreference,KeepAlive,KeepAliveInterval,KeyStoreAuthentication,KeyStorePrincipalId,\
         KeyStoreSecret,Language,LongAsMax,Net,Network,Persist Security Info,QueryLog_On,QuotedId,Regional,Replication,\
         RetryExec,ServerSPN,StatsLog_On,TDS_Version,TransparentNetworkIPResolution,UseFMTONLY",
    ),
];

const QUOTING: &str = "put a value that holds `;` in braces, and double each `}` inside them";

type Options = BTreeMap<&'static str, String>;

pub struct Target {
    pub config: Config,
    /// The server and the database, and nothing else.
    pub place: String,
}

pub fn parse(text: &str) -> Result<Target> {
    options(text).and_then(|options| target(&options)).context("audit.db.connectionString")
}

fn options(text: &str) -> Result<Options> {
    let (mut options, mut rest) = (Options::new(), text);
    loop {
        rest = rest.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
        if rest.is_empty() {
            return Ok(options);
        }
        let number = options.len() + 1;
        let (key, after) = rest.split_once('=').filter(|(key, _)| !key.contains(';')).with_context(|| {
            format!("part {number} is not Key=value; give a postgres:// URL or an ODBC string, and {QUOTING}")
        })?;
        let name = name_of(key.trim(), number, options.contains_key("PWD"))?;
        let (value, after) = value(after).with_context(|| format!("the braces of {name} do not match; {QUOTING}"))?;
        // It has swallowed the next option, which may be the password.
        ensure!(name == "PWD" || !value.contains('='), "{name} holds `=`; look for a missing `;` or `}}` after it");
        ensure!(options.insert(name, value).is_none(), "{name} is given twice; keep one");
        rest = after;
    }
}

fn name_of(key: &str, number: usize, follows_password: bool) -> Result<&'static str> {
    let is_key = |name: &&str| name.eq_ignore_ascii_case(key);
    if let Some(names) = TAKEN.iter().find(|names| names.iter().any(is_key)) {
        return Ok(names[0]);
    }
    if let Some((fix, name)) = REFUSED.iter().find_map(|(fix, names)| Some((fix, names.split(',').find(is_key)?))) {
        bail!("{name} is not supported; {fix}");
    }
    let is_word = key.len() <= 40 && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == ' ');
    ensure!(follows_password || !is_word, "`{key}` is not a known option; remove it");
    bail!("part {number} is not a known option, and may be of the password; remove it, or {QUOTING}")
}

/// The value at the start of `text`, and what follows it.
fn value(text: &str) -> Option<(String, &str)> {
    let Some(mut rest) = text.trim_start().strip_prefix('{') else {
        let (value, rest) = text.split_once(';').unwrap_or((text, ""));
        return Some((value.trim().into(), rest));
    };
    let mut value = String::new();
    loop {
        let (part, after) = rest.split_once('}')?;
        value.push_str(part);
        let Some(more) = after.strip_prefix('}') else {
            let after = after.trim_start();
            return (after.is_empty() || after.starts_with(';')).then_some((value, after));
        };
        value.push('}');
        rest = more;
    }
}

fn target(options: &Options) -> Result<Target> {
    let get = |name| options.get(name).filter(|value| !value.is_empty());
    let mut config = Config::new();
    let server = get("Server").context("Server is missing; add Server=host,port")?;
    locate(&mut config, server)?;
    config.authentication(login(options)?);
    let encryption = encryption(options)?;
    config.encryption(encryption);
    // As in Microsoft's driver: `strict` always verifies, and `no` takes the certificate that a server makes itself.
    let trusts = is_on(options, "TrustServerCertificate")?;
    if encryption == EncryptionLevel::Off || (trusts && encryption != EncryptionLevel::Strict) {
        config.trust_cert();
    }
    let writes = get("ApplicationIntent").is_none_or(|intent| intent.eq_ignore_ascii_case("ReadWrite"));
    ensure!(writes, "ApplicationIntent must be ReadWrite, since openings are written");
    config.multi_subnet_failover(is_on(options, "MultiSubnetFailover")?);
    config.application_name(get("APP").map_or("usage-governor", |name| name));
    get("Database").into_iter().for_each(|name| config.database(name));
    get("HostNameInCertificate").into_iter().for_each(|name| config.hostname_in_certificate(name));
    get("WSID").into_iter().for_each(|name| config.client_name(name));
    let place = format!("SQL Server database {} on {server}", get("Database").map_or("(default)", |name| name));
    Ok(Target { config, place })
}

/// `[tcp:]host[\instance][,port]`
fn locate(config: &mut Config, server: &str) -> Result<()> {
    let server = server.split_at_checked(4).filter(|(tcp, _)| tcp.eq_ignore_ascii_case("tcp:")).map_or(server, |s| s.1);
    let (name, port) = server.split_once(',').map_or((server, None), |(name, port)| (name, Some(port.trim())));
    let (host, instance) = name.split_once('\\').map_or((name, None), |(host, instance)| (host, Some(instance.trim())));
    let host = match host.trim().trim_start_matches('[').trim_end_matches(']') {
        local if local == "." || local.eq_ignore_ascii_case("(local)") => "localhost",
        host => host,
    };
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    ensure!(
        is_name || host.parse::<std::net::Ipv6Addr>().is_ok(),
        "Server must be host, host,port or host\\instance; named pipes, shared memory and LocalDB are not supported"
    );
    config.host(host);
    match (port, instance) {
        (Some(port), _) => {
            let port: std::num::NonZeroU16 = port.parse().ok().context("the port in Server must be 1 to 65535")?;
            config.port(port.get());
        }
        (None, Some(instance)) => config.instance_name(instance),
        (None, None) => {}
    }
    Ok(())
}

fn login(options: &Options) -> Result<AuthMethod> {
    let by_password = options.get("Authentication").is_none_or(|way| way.eq_ignore_ascii_case("SqlPassword"));
    ensure!(by_password, "Authentication must be SqlPassword; Entra ID logins are not supported");
    if is_on(options, "Trusted_Connection")? {
        #[cfg(windows)]
        return Ok(AuthMethod::Integrated);
        #[cfg(not(windows))]
        bail!("Trusted_Connection works only on Windows; give UID and PWD instead");
    }
    let (user, password) = options.get("UID").zip(options.get("PWD")).context("UID or PWD is missing; give both")?;
    Ok(AuthMethod::sql_server(user, password))
}

fn encryption(options: &Options) -> Result<EncryptionLevel> {
    let driver = options.get("Driver").map(|driver| driver.to_lowercase());
    ensure!(
        driver.as_ref().is_none_or(|driver| driver.contains("sql server") || driver.contains("msodbcsql")),
        "Driver must be one of Microsoft's, such as {{ODBC Driver 18 for SQL Server}}"
    );
    // Encryption became the default in version 18. The oldest driver has no number, but a library may lack one too.
    let is_old = driver.is_some_and(|driver| {
        let name = driver.rsplit(['/', '\\']).next().unwrap_or_default();
        let version = name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok());
        version.map_or(name == "sql server", |version| version < 18)
    });
    let default = if is_old && !options.contains_key("Authentication") { "no" } else { "yes" };
    match &*options.get("Encrypt").map_or(default, |level| level).to_lowercase() {
        "yes" | "true" | "mandatory" => Ok(EncryptionLevel::Required),
        // The login is still encrypted.
        "no" | "false" | "optional" => Ok(EncryptionLevel::Off),
        "strict" => Ok(EncryptionLevel::Strict),
        _ => bail!("Encrypt must be yes, no, mandatory, optional or strict"),
    }
}

fn is_on(options: &Options, name: &str) -> Result<bool> {
    match options.get(name).map(|value| value.to_lowercase()).as_deref() {
        Some("yes" | "true") => Ok(true),
        Some("no" | "false") | None => Ok(false),
        Some(_) => bail!("{name} must be yes or no"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_server_is_a_host_with_a_port_or_an_instance() {
        let cases = [
            ("db", "db:1433"),
            ("TCP:db.example, 14330", "db.example:14330"),
            (r"db\EXPRESS", "db:1434"),
            (r"db\EXPRESS,5000", "db:5000"),
            ("(local)", "localhost:1433"),
            ("[::1],5000", "::1:5000"),
            ("büro", "büro:1433"),
        ];
        for (server, address) in cases {
            let target = parse(&format!("address = {server} ;User ID=u;password=p;")).unwrap();
            assert_eq!(target.config.get_addr(), address);
        }
    }

    #[test]
    fn the_default_encryption_is_the_drivers() {
        let cases = [
            ("", EncryptionLevel::Required),
            ("Driver={ODBC Driver 18 for SQL Server}", EncryptionLevel::Required),
            ("Driver=/opt/v2/libmsodbcsql-18.3.so", EncryptionLevel::Required),
            ("Driver={ODBC Driver 17 for SQL Server}", EncryptionLevel::Off),
            ("Driver={SQL Server}", EncryptionLevel::Off),
            ("Driver={ODBC Driver 17 for SQL Server};Authentication=SqlPassword", EncryptionLevel::Required),
            ("Driver={ODBC Driver 17 for SQL Server};Encrypt=Mandatory", EncryptionLevel::Required),
            ("Encrypt=optional", EncryptionLevel::Off),
        ];
        for (text, level) in cases {
            assert_eq!(encryption(&options(text).unwrap()).unwrap(), level, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_password_survives_braces(password in "([{};= ]|\\PC){0,12}") {
            let options = options(&format!("UID=u;PWD={{{}}} ;Server=db", password.replace('}', "}}"))).unwrap();
            prop_assert_eq!((&options["PWD"], &*options["Server"]), (&password, "db"));
        }

        /// No message of ours holds `zq` or `ж`.
        #[test]
        fn no_piece_of_a_badly_quoted_password_is_shown(
            before in "(Server=db;UID=u;|Server=db;UID=u |UID=u;Server=db,|UID=u;Server=db;Database=\\{x;|x://u:)",
            password in "(zq|zq|ж|[{};= ]){1,10}",
            after in "(|;Encrypt=no|;APP=\\{x\\})",
        ) {
            let shown = parse(&format!("{before}PWD={password}{after}")).map_or_else(|e| format!("{e:?}"), |t| t.place);
            prop_assert!(!shown.contains("zq") && !shown.contains('ж'), "{shown}");
        }
    }
}
