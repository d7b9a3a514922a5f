//! TLS with the three degrees of trust that PostgreSQL's clients offer.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use seamline_evidence::text_file::read_text;
use tokio_postgres_rustls::MakeRustlsConnect;

const MAX_ROOTS_BYTES: u64 = 16 << 20;

/// Whose certificate is accepted.
pub(super) enum Trust {
    /// Any: the connection is only encrypted.
    Anyone,
    /// One that the roots vouch for.
    Issuer(Roots),
    /// One that the roots vouch for, and that names the host.
    Host(Roots),
}

/// Where the trusted root certificates come from.
pub(super) enum Roots {
    System,
    File(PathBuf),
}

/// Checks a server's certificate as far as its [`Trust`] asks.
#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_host: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// A connector that accepts the certificates that `trust` describes.
pub(super) fn connector(trust: &Trust) -> Result<MakeRustlsConnect, String> {
    let provider = default_provider();
    let roots = match trust {
        Trust::Anyone => None,
        Trust::Issuer(roots) | Trust::Host(roots) => Some(roots.load()?),
    };
    let checks_host = matches!(trust, Trust::Host(_));
    let verifier = Verifier { roots, checks_host, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous();
    let mut config = builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

impl Roots {
    fn load(&self) -> Result<RootCertStore, String> {
        let mut store = RootCertStore::empty();
        let Self::File(path) = self else {
            store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            return Ok(store);
        };
        let failed = |why: String| format!("`sslrootcert` names {}, but {why}", path.display());
        let pem = read_text(path, MAX_ROOTS_BYTES).map_err(failed)?;
        match store.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten()) {
            (0, _) => Err(failed("it holds no certificate in PEM form".into())),
            _ => Ok(store),
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_host {
                verify_server_name(&parsed, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
