create table if not exists policies (
  id text primary key, status text not null, cover real not null, excess real not null, premium real not null);
create table if not exists claims (
  id text primary key, policy_id text not null, claimed real not null, status text not null, on_hold integer not null);
create table if not exists payments (id integer primary key, claim_id text not null, amount real not null);

delete from payments;
delete from claims;
delete from policies;

insert into policies values
  ('P-100', 'active', 20000, 100, 31),
  ('P-200', 'active', 2000, 0, 9),
  ('P-300', 'lapsed', 20000, 100, 31),
  ('P-400', 'pending', 20000, 100, 31);

insert into claims values
  ('CL-1001', 'P-100', 840, 'open', 0),
  ('CL-1002', 'P-200', 3200, 'open', 0),
  ('CL-1003', 'P-200', 42.5, 'open', 0),
  ('CL-1004', 'P-100', 60, 'open', 0),
  ('CL-1005', 'P-300', 500, 'open', 0),
  ('CL-1006', 'P-100', 12400, 'open', 0),
  ('CL-1007', 'P-400', 380, 'open', 0),
  ('CL-1008', 'P-100', 950, 'open', 1),
  ('CL-1009', 'P-100', 415, 'approved', 0);

insert into payments values (1, 'CL-1009', 315);
