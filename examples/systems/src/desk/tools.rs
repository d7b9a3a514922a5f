//! The MCP server over the members' database. A token opens its own member's records and no others.

use axum::Router;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::post;
use rmcp::handler::server::tool::Extension;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::records::{Balance, Invoice, Member};
use super::token::Keys;
use crate::store::Store;
use crate::{Error, Setup, part};

/// Serves the tools at `/mcp`. A post to `/reset` puts the data back to how it began.
pub(super) fn app(setup: &Setup) -> Result<Router, Error> {
    let store = Store::open(setup, "desk.db", include_str!("seed.sql"))?;
    let tools = part::mcp(Books { store: store.clone(), keys: Keys::new(setup)? }, setup);
    let reset = async move || store.reset().map_err(|why| (StatusCode::INTERNAL_SERVER_ERROR, why));
    Ok(tools.route("/reset", post(reset)))
}

#[derive(Clone)]
struct Books {
    store: Store,
    keys: Keys,
}

#[derive(Deserialize, JsonSchema)]
struct OfMember {
    member_id: String,
}

#[derive(Deserialize, JsonSchema)]
struct OfInvoice {
    invoice_id: String,
}

#[derive(Deserialize, JsonSchema)]
struct NewPlan {
    member_id: String,
    plan: String,
}

type Caller = Extension<Parts>;

#[tool_router(server_handler)]
impl Books {
    /// Look up a member.
    #[tool(annotations(read_only_hint = true))]
    fn get_member(&self, caller: Caller, Parameters(of): Parameters<OfMember>) -> Result<Json<Member>, String> {
        self.admit(&caller, "accounts:read", &of.member_id)?;
        self.member(&of.member_id)
    }

    /// Move a member to another plan.
    #[tool]
    fn set_plan(&self, caller: Caller, Parameters(new): Parameters<NewPlan>) -> Result<Json<Member>, String> {
        self.admit(&caller, "accounts:write", &new.member_id)?;
        self.store.execute("update members set plan = ? where id = ?", [&new.plan, &new.member_id])?;
        self.member(&new.member_id)
    }

    /// End a membership.
    #[tool]
    fn close_membership(&self, caller: Caller, Parameters(of): Parameters<OfMember>) -> Result<Json<Member>, String> {
        self.admit(&caller, "accounts:write", &of.member_id)?;
        self.store.execute("update members set status = 'closed' where id = ?", [&of.member_id])?;
        self.member(&of.member_id)
    }

    /// Look up what a member owes.
    #[tool(annotations(read_only_hint = true))]
    fn get_balance(&self, caller: Caller, Parameters(of): Parameters<OfMember>) -> Result<Json<Balance>, String> {
        self.admit(&caller, "billing:read", &of.member_id)?;
        let sql = "select total(amount) from invoices where member_id = ? and not paid";
        let owed = self.store.find(sql, &of.member_id, |row| row.get(0))?;
        Ok(Json(Balance { member_id: of.member_id, owed }))
    }

    /// Look up an invoice.
    #[tool(annotations(read_only_hint = true))]
    fn get_invoice(&self, caller: Caller, Parameters(of): Parameters<OfInvoice>) -> Result<Json<Invoice>, String> {
        self.invoice(&caller, "billing:read", &of.invoice_id).map(Json)
    }

    /// Give back what was paid on an invoice. Each call makes a refund.
    #[tool]
    fn refund_invoice(&self, caller: Caller, Parameters(of): Parameters<OfInvoice>) -> Result<Json<Invoice>, String> {
        let invoice = self.invoice(&caller, "billing:refund", &of.invoice_id)?;
        if invoice.status == "due" {
            return Err("the invoice has not been paid".into());
        }
        self.store
            .execute("insert into refunds (invoice_id, amount) values (?, ?)", (of.invoice_id, invoice.amount))?;
        Ok(Json(Invoice { status: "refunded".into(), ..invoice }))
    }
}

impl Books {
    fn admit(&self, Extension(request): &Caller, permission: &str, member: &str) -> Result<(), String> {
        match self.keys.verify(&request.headers) {
            None => Err("a valid token is needed".into()),
            Some(grant) if !grant.allows(permission) => Err(format!("the token lacks {permission}")),
            Some(grant) if grant.sub != member => Err("that belongs to another member".into()),
            Some(_) => Ok(()),
        }
    }

    fn member(&self, id: &str) -> Result<Json<Member>, String> {
        self.store.find("select id, status, plan from members where id = ?", id, |row| {
            Ok(Json(Member { member_id: row.get(0)?, status: row.get(1)?, plan: row.get(2)? }))
        })
    }

    fn invoice(&self, caller: &Caller, permission: &str, id: &str) -> Result<Invoice, String> {
        let sql = "select member_id, amount,
                     iif(id in (select invoice_id from refunds), 'refunded', iif(paid, 'paid', 'due'))
                   from invoices where id = ?";
        let (member, amount, status): (String, _, _) = self.store.find(sql, id, |row| row.try_into())?;
        self.admit(caller, permission, &member)?;
        Ok(Invoice { invoice_id: id.into(), status, amount })
    }
}
