//! TLS for listeners and for outgoing connections. It always uses aws-lc-rs, whatever rustls's default provider is.

use std::error::Error as StdError;
use std::io;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// The name of HTTP/2 in a handshake.
pub const HTTP2: &[u8] = b"h2";
const HTTP1: &[u8] = b"http/1.1";

/// A listener's certificate and private key.
#[derive(Clone)]
pub struct Tls {
    /// The chain as PEM, the relay's own certificate first.
    pub certificates: Vec<u8>,
    /// The private key as PEM.
    pub key: Vec<u8>,
}

/// Prepares to serve TLS. The error says what is wrong with the certificate or the key.
pub(crate) fn acceptor(tls: &Tls) -> Result<TlsAcceptor, String> {
    let config = server_config(tls).map_err(|error| error.to_string())?;
    Ok(Arc::new(config).into())
}

/// Why connections to a host cannot be verified.
#[derive(Debug)]
pub enum ConnectorError {
    /// The host is neither a name nor an address.
    InvalidHost,
    /// The extra certificates cannot be used, for this reason.
    Certificates(String),
}

/// Opens verified connections to one host.
pub struct Connector {
    name: ServerName<'static>,
    any_version: TlsConnector,
    http1_only: TlsConnector,
}

impl Connector {
    /// A connector that trusts the system's certificates and those in the PEM `extra_roots`.
    pub fn new(host: &str, extra_roots: Option<&[u8]>) -> Result<Self, ConnectorError> {
        let name = ServerName::try_from(host.to_owned()).map_err(|_| ConnectorError::InvalidHost)?;
        let config = client_config(extra_roots).map_err(|error| ConnectorError::Certificates(error.to_string()))?;
        let offering = |versions: &[&[u8]]| {
            let mut config = config.clone();
            config.alpn_protocols = versions.iter().map(|version| version.to_vec()).collect();
            TlsConnector::from(Arc::new(config))
        };
        Ok(Self { name, any_version: offering(&[HTTP2, HTTP1]), http1_only: offering(&[HTTP1]) })
    }

    /// Makes the handshake on `socket`. With `http1_only` it does not offer HTTP/2, as a WebSocket upgrade requires.
    pub async fn connect(&self, socket: TcpStream, http1_only: bool) -> io::Result<TlsStream<TcpStream>> {
        let connector = if http1_only { &self.http1_only } else { &self.any_version };
        connector.connect(self.name.clone(), socket).await
    }
}

fn server_config(tls: &Tls) -> Result<ServerConfig, Box<dyn StdError>> {
    // The parser's own message can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&tls.key).map_err(|_| "no private key was found")?;
    let mut config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(certificates(&tls.certificates)?, key)?;
    config.alpn_protocols = vec![HTTP2.to_vec(), HTTP1.to_vec()];
    Ok(config)
}

pub(crate) fn client_config(extra_roots: Option<&[u8]>) -> Result<ClientConfig, Box<dyn StdError>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(pem) = extra_roots {
        for certificate in certificates(pem)? {
            roots.add(certificate)?;
        }
    }
    Ok(ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, &'static str> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err("no certificate was found"),
    }
}
