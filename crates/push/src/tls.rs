//! Whom the client trusts, and who it says it is.

use std::path::Path;
use std::sync::Arc;

use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};

use crate::Error;

/// `client_files` are a certificate and its key.
pub(crate) fn config(ca_file: Option<&Path>, client_files: Option<(&Path, &Path)>) -> Result<TlsConfig, Error> {
    let roots = ca_file.map(certificates).transpose()?;
    let roots = roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&roots));
    let client = client_files.map(|(chain, key)| {
        let key = read(key, |pem| PrivateKey::from_pem(pem).map_err(|_| "it holds no private key in PEM form".into()));
        Ok::<_, Error>(ClientCert::new_with_certs(&certificates(chain)?, key?))
    });
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(crypto);
    Ok(config.root_certs(roots).client_cert(client.transpose()?).build())
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>, Error> {
    read(path, |pem| {
        let mut certificates = Vec::new();
        for item in ureq::tls::parse_pem(pem) {
            if let PemItem::Certificate(certificate) = item.map_err(|error| error.to_string())? {
                certificates.push(certificate);
            }
        }
        if certificates.is_empty() { Err("it holds no certificate in PEM form".into()) } else { Ok(certificates) }
    })
}

fn read<T>(path: &Path, parse: impl Fn(&[u8]) -> Result<T, String>) -> Result<T, Error> {
    let parsed = std::fs::read(path).map_err(|error| error.to_string()).and_then(|pem| parse(&pem));
    parsed.map_err(|problem| Error::File { path: path.to_owned(), problem })
}

pub(crate) fn is_bad_certificate(error: &ureq::Error) -> bool {
    let tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    // `General` is how the verifier says that the system has no authorities.
    matches!(tls, Some(rustls::Error::InvalidCertificate(_) | rustls::Error::General(_)))
}
