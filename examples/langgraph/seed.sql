create table if not exists orders (id text primary key, status text not null, total numeric not null);
create table if not exists refunds (id serial primary key, order_id text not null, amount numeric not null);

delete from refunds;
delete from orders;
insert into orders values ('A-1001', 'returned', 42.50), ('A-1002', 'delivered', 19.99);
