//! Decompression and decoding on a separate thread, so that a blocked input never delays a save, a
//! flush or a signal.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::options::TextEncoding;

const CHUNK_SIZE: usize = 64 << 10;
const QUEUED_CHUNK_COUNT: usize = 4;
const GZIP_FIRST_BYTE: u8 = 0x1f;

type Chunk = io::Result<Vec<u8>>;

/// An input, as UTF-8.
pub(super) struct Decoder {
    /// How long a read waits before it fails with `WouldBlock`.
    pub(super) read_timeout: Duration,
    input_byte_count: Arc<AtomicU64>,
    chunks: Receiver<Chunk>,
    current_chunk: Cursor<Vec<u8>>,
}

impl Decoder {
    pub(super) fn spawn_thread(
        input: Box<dyn Read + Send>,
        encoding: Option<TextEncoding>,
    ) -> Self {
        let (sender, chunks) = sync_channel(QUEUED_CHUNK_COUNT);
        let input_byte_count = Arc::default();
        let input = CountingReader { input, byte_count: Arc::clone(&input_byte_count) };
        std::thread::spawn(move || {
            if let Err(error) = decode_input(input, encoding, &sender) {
                // Every later read gets the error again, so it is never taken for the end of input.
                while sender.send(Err(io::Error::new(error.kind(), error.to_string()))).is_ok() {}
            }
        });
        Self {
            read_timeout: Duration::MAX,
            input_byte_count,
            chunks,
            current_chunk: Cursor::default(),
        }
    }

    pub(super) fn get_input_byte_count(&self) -> u64 {
        self.input_byte_count.load(Ordering::Relaxed)
    }
}

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current_chunk.position() == self.current_chunk.get_ref().len() as u64 {
            self.current_chunk = match self.chunks.recv_timeout(self.read_timeout) {
                Ok(chunk) => Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::WouldBlock.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            };
        }
        self.current_chunk.read(buffer)
    }
}

fn decode_input(
    input: CountingReader,
    encoding: Option<TextEncoding>,
    sender: &SyncSender<Chunk>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(CHUNK_SIZE, input);
    let is_gzip = input.fill_buf()?.first() == Some(&GZIP_FIRST_BYTE);
    let bytes: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) };
    let encoding = encoding.map(|TextEncoding(encoding)| encoding);
    let mut text = DecodeReaderBytesBuilder::new()
        .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    let mut buffer = vec![0; CHUNK_SIZE];
    loop {
        match text.read(&mut buffer) {
            Ok(length) if length > 0 && sender.send(Ok(buffer[..length].to_vec())).is_ok() => {}
            Ok(_) => return Ok(()),
            Err(error) if is_gzip => {
                let message =
                    format!("the gzip data is truncated or corrupt ({error}); copy it again");
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
            Err(error) => return Err(error),
        }
    }
}

struct CountingReader {
    input: Box<dyn Read + Send>,
    byte_count: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.input.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => self.read(buffer),
            result => result.inspect(|&length| {
                self.byte_count.fetch_add(length as u64, Ordering::Relaxed);
            }),
        }
    }
}
