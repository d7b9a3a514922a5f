//! Tests of reading a reply.
