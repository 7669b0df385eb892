// For a driver that ends long loops early: once a work-item's rounds are used up, every loop ends after its first.
// `report` starts as 0 and 3.
uint power = 1;
for (int left = report[1]; left; left--)
    power *= 3;
if (power != 27 && !report[0])
    report[0] = launch + 1;
