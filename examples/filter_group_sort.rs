//! Finds the cities with the highest takings from sales over 10: a filter, a group-by and a sort.
//!
//! Run it with `cargo run --example filter_group_sort`.

use arrowmetal::arrow::array::{AsArray, Float64Array, StringArray};
use arrowmetal::arrow::datatypes::Float64Type;
use arrowmetal::{Array, CompareOp, batch, group_by};

fn main() -> arrowmetal::Result<()> {
    let city = Array::from_arrow(&StringArray::from(vec!["Oslo", "Lima", "Oslo", "Pune", "Lima"]))?;
    let amount = Array::from_arrow(&Float64Array::from(vec![12.5, 40.0, 7.0, 19.25, 11.0]))?;

    // In a batch the steps queue up instead of each waiting for the GPU.
    let (cities, takings) = batch(|| {
        let large = amount.compare_scalar(CompareOp::Gt, 10.0)?;
        let groups = group_by(&[&city.filter(&large)?])?;
        let takings = groups.sum(&amount.filter(&large)?)?;
        let order = takings.argsort(true)?;
        Ok((groups.keys(0)?.take(&order)?.to_arrow()?, takings.take(&order)?.to_arrow()?))
    })?;

    println!("On {}:", arrowmetal::device_name()?);
    let takings = takings.as_primitive::<Float64Type>().values();
    for (city, total) in cities.as_string::<i32>().iter().flatten().zip(takings) {
        println!("{city:<6}{total:>7.2}");
    }
    Ok(())
}
