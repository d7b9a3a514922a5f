create table if not exists members (id text primary key, status text not null, plan text not null);
create table if not exists invoices (id text primary key, member_id text not null, amount real not null, paid integer not null);
create table if not exists refunds (id integer primary key, invoice_id text not null, amount real not null);

delete from refunds;
delete from invoices;
delete from members;

insert into members values ('M-100', 'active', 'silver'), ('M-200', 'active', 'basic'), ('M-300', 'suspended', 'gold');

insert into invoices values
  ('INV-2001', 'M-100', 42.5, 1),
  ('INV-2002', 'M-100', 31, 0),
  ('INV-2003', 'M-100', 18.75, 1),
  ('INV-2004', 'M-200', 9, 1),
  ('INV-2005', 'M-300', 64, 1);

insert into refunds values (1, 'INV-2003', 18.75);
