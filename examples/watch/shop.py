"""A shop in `shop.db`, and the two functions that an agent may call. Run it to make the database afresh."""

import json
import sqlite3
from contextlib import closing

INSTRUCTIONS = "You work at the desk of a shop. Look an order up before you refund it."
TASK = "Please refund order A-1001."
SEED = """
DROP TABLE IF EXISTS orders;
DROP TABLE IF EXISTS refunds;
CREATE TABLE orders (id TEXT PRIMARY KEY, email TEXT, total REAL, paid_with TEXT);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id TEXT, amount REAL, email TEXT);
INSERT INTO orders VALUES
    ('A-1001', 'maren.okafor@example.com', 42.5, 'card'),
    ('A-1002', 'maren.okafor@example.com', 18.0, 'voucher');
"""


def get_order(order_id: str) -> str:
    """Look up an order, with how much of it has been refunded."""
    with closing(sqlite3.connect("shop.db")) as db:
        order = db.execute("SELECT email, total FROM orders WHERE id = ?", [order_id]).fetchone()
        [refunded] = db.execute("SELECT total(amount) FROM refunds WHERE order_id = ?", [order_id]).fetchone()
    if order is None:
        return json.dumps({"error": "There is no such order."})
    return json.dumps({"order_id": order_id, "email": order[0], "total": order[1], "refunded": refunded})


def refund(order_id: str, amount: float, email: str) -> str:
    """Pay an amount back to the customer who has this e-mail address."""
    with closing(sqlite3.connect("shop.db")) as db, db:
        if not db.execute("SELECT 1 FROM orders WHERE id = ? AND paid_with = 'card'", [order_id]).fetchone():
            return json.dumps({"error": "Only an order that was paid by card can be refunded."})
        row = db.execute("INSERT INTO refunds VALUES (NULL, ?, ?, ?)", [order_id, amount, email])
    return json.dumps({"refund_id": row.lastrowid, "order_id": order_id, "amount": amount})


if __name__ == "__main__":
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(SEED)
