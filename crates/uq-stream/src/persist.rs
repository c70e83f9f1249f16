//! The files of [`Stream`] and [`ClassStream`].

use uq_core::{ModelFile, Persist, Result, file};

use crate::class_stream::ClassStream;
use crate::migration::{migrate_class_stream, migrate_stream};
use crate::stream::Stream;
use crate::stream_model::{ModelRole, StreamModel};

impl<M: StreamModel> Stream<M> {
    uq_core::impl_file_methods!(M::FILE_KIND);

    /// Returns the default settings, to change or to `build` from.
    pub fn builder() -> M::Builder {
        M::Builder::default()
    }
}

/// With the same release on the same machine, a decoded stream gives the same bits as the original.
impl<M: StreamModel> Persist for Stream<M> {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(M::FILE_KIND, self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.decode(
            M::FILE_KIND,
            |body| migrate_stream(body, M::migrate_v1_to_v2, ModelRole::Standalone),
            |stream: Self| stream.validate(M::validate).map(|()| stream),
        )
    }
}

impl<M: StreamModel> ClassStream<M> {
    uq_core::impl_file_methods!();

    /// The model kind in the header of its files.
    pub fn file_kind() -> String {
        format!("{}-classifier", M::FILE_KIND)
    }
}

impl<M: StreamModel> Persist for ClassStream<M> {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(&Self::file_kind(), self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.decode(
            &Self::file_kind(),
            |body| migrate_class_stream(body, M::migrate_v1_to_v2),
            |stream: Self| stream.validate(M::validate).map(|()| stream),
        )
    }
}
