const length: int;
axiom lenght > 0;
