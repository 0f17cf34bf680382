import { expect, test } from 'vitest';
import { OriginPolicy } from '../../shared/connection/origins.ts';

const policy = new OriginPolicy('http://shop.example', []);

test.each([
  'http://shop.example',
  'http://shop.example?page=2',
  'http://SHOP.example:80/orders',
  'https://shop.example/orders',
  'http://shop.example/@other.example/',
  'http://shop.example//other.example/',
])('%s gets the credentials', (url) => {
  expect(policy.isHome(url)).toBe(true);
});

test.each([
  'http://shop.example.other.example/',
  'http://shop.example:8080/',
  'http://shop.example@other.example/',
  'http://name@shop.example/',
  'http://other.example/http://shop.example/',
])('%s only resembles the origin, and gets none', (url) => {
  expect(policy.isHome(url)).toBe(false);
});
