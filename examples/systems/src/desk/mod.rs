//! The desk system: a front agent that hands members' requests to `accounts` and `billing`, which work with tools.

mod a2a;
mod front;
mod records;
mod specialist;
mod token;
mod tools;

use self::specialist::Specialist;
use crate::Part;

pub(crate) static PARTS: [Part; 4] = [
    Part { name: "tools", port: 7423, app: tools::app },
    Part { name: "accounts", port: 7421, app: |setup| specialist::app(Specialist::Accounts, setup) },
    Part { name: "billing", port: 7422, app: |setup| specialist::app(Specialist::Billing, setup) },
    Part { name: "agent", port: 7420, app: front::app },
];
