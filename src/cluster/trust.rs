//! Verifies the API server's TLS certificate.
//!
//! A small cluster may serve with the very certificate that its kubeconfig gives as the authority,
//! as `openssl req -x509` makes one. kubectl accepts that, and webpki alone does not.

use std::path::PathBuf;
use std::sync::Arc;

use kube::Config;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WebPkiServerVerifier, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub(super) struct CertificateVerifier {
    authorities: Authorities,
    provider: Arc<CryptoProvider>,
}

#[derive(Debug)]
enum Authorities {
    Fixed(Vec<CertificateDer<'static>>),
    /// A Pod's CA file, which is rotated, and so is read for each handshake.
    File(PathBuf),
}

impl CertificateVerifier {
    /// `None` if the system's authorities count, or the kubeconfig turns verification off.
    pub fn new(config: &Config, provider: Arc<CryptoProvider>) -> Option<CertificateVerifier> {
        let authorities = match (&config.root_cert_file, &config.root_cert) {
            _ if config.accept_invalid_certs => return None,
            (Some(path), _) => Authorities::File(path.clone()),
            (_, Some(all)) => Authorities::Fixed(all.iter().cloned().map(Into::into).collect()),
            (None, None) => return None,
        };
        Some(CertificateVerifier {
            authorities,
            provider,
        })
    }

    fn algorithms(&self) -> &WebPkiSupportedAlgorithms {
        &self.provider.signature_verification_algorithms
    }

    /// webpki has no check of dates alone. It checks them before it asks whether a certificate is
    /// an authority or who issued it, so either of those refusals means that they are right.
    fn verify_dates(&self, certificate: &ParsedCertificate, now: UnixTime) -> Result<(), Error> {
        let (no_roots, all) = (RootCertStore::empty(), self.algorithms().all);
        match verify_server_cert_signed_by_trust_anchor(certificate, &no_roots, &[], now, all) {
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => Ok(()),
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                Ok(())
            }
            other => other,
        }
    }
}

impl Authorities {
    fn current(&self) -> Result<Vec<CertificateDer<'static>>, Error> {
        match self {
            Authorities::Fixed(all) => Ok(all.clone()),
            Authorities::File(path) => CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect)
                .map_err(|cause| Error::General(format!("{}: {cause}", path.display()))),
        }
    }
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let authorities = self.authorities.current()?;
        if authorities.iter().any(|it| it[..] == presented[..]) {
            let certificate = ParsedCertificate::try_from(presented)?;
            self.verify_dates(&certificate, now)?;
            verify_server_name(&certificate, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        let mut roots = RootCertStore::empty();
        authorities.into_iter().try_for_each(|it| roots.add(it))?;
        let standard =
            WebPkiServerVerifier::builder_with_provider(roots.into(), self.provider.clone());
        let standard = standard
            .build()
            .map_err(|_| CertificateError::UnknownIssuer)?;
        standard.verify_server_cert(presented, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, self.algorithms())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, self.algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms().supported_schemes()
    }
}
