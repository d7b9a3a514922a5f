# The tools of every pair that has a catalog. src/judge/tests/pair.rs and play.rs give the format of the other files.
get_order: { effect: read }
refund:
  needs: [orders:refund]
  changes: [{ state: db, table: refunds, match: { order_id: $.order_id } }]
  says: [refunded]
