# Values of the invented world. Each word stands in one list only, so that no question can
# hold its answer by accident.
cities: [Brinmere, Dunwick, Harrowby, Ostwold, Quenby, Valdrin, Tarsk, Elmsgate, Norwyn, Pellam,
  Crowmoor, Isling, Jorvane, Kelmouth, Lurgate, Mossford, Ravensby, Sedwick, Thorncote, Ulverby,
  Wexcombe, Yarnell, Zelport, Ambry, Belgarth, Caldmere, Drayvale, Fenholt, Glimmerby, Hestwick,
  Orlingate, Skelby]
regions: [Askel, Eastmarrow, Lowenland, Tirrel, Vorland, Corvia, Sundmark, Halvern]
guilds: [Tanners, Coopers, Dyers, Fletchers, Glaziers, Saddlers, Vintners, Chandlers]
employers: [Zenvoro, Omnivex, Terralune, Velquist, Brightlode, Cindrel, Dovetrix, Ferrowick,
  Gantrell, Hexamill, Irongale, Juniverse, Korvath, Lumadyne, Mervix, Nimbrook, Pallatek, Quarzon,
  Solvarra, Tessalink]
license_classes: [amber, azure, bronze, cobalt, coral, crimson, indigo, ivory, jade, lilac, maroon,
  ochre, olive, scarlet, teal, violet]
# Every class is a decoy for everybody, so `validation` has these as its wrong answers.
spare_classes: [khaki, magenta, mauve, sepia, taupe, turquoise]
vehicles: [tractor, bus, crane, ferry, forklift, glider, hovercraft, moped, snowplough, tanker,
  taxi, tram, bulldozer, barge, ambulance, limousine]
email_words: [acorn, anchor, anvil, apple, arrow, basket, beacon, berry, birch, blanket, bottle,
  bridge, bucket, button, candle, canyon, carrot, castle, cedar, cellar, cloud, clover, comet,
  cotton, daisy, desert, drum, ember, feather, fiddle, garden, ginger, hammer, harbor, honey,
  island, kettle, ladder, lantern, lemon, maple, marble, meadow, mirror, needle, orchard, paddle,
  pebble, pepper, pillow, planet, pocket, puzzle, ribbon, river, rocket, shadow, spoon, summit,
  thimble, tunnel, valley, walnut, window]
alias_adjectives: [Misty, Brave, Calm, Clever, Dusty, Eager, Fancy, Gentle, Happy, Icy, Jolly, Keen,
  Lazy, Merry, Noble, Odd, Proud, Quick, Rusty, Silent, Tiny, Vivid, Wild, Zesty, Bold, Cosy,
  Daring, Early, Fierce, Giddy, Humble, Idle, Jumpy, Kind, Lucky, Mellow, Nimble, Plucky, Quiet,
  Rowdy, Sleepy, Tidy, Upbeat, Wary, Witty, Brisk, Cheery, Dizzy, Fuzzy, Grumpy, Hasty, Lively,
  Moody, Neat, Polite, Restless, Shy, Sly, Snowy, Stormy, Sunny, Swift, Tall, Tame, Wise, Windy,
  Busy, Curly, Dreamy, Frosty, Hungry, Loyal, Muddy, Noisy, Patient, Rapid, Salty, Smoky, Steady,
  Sturdy]
alias_animals: [Fox, Badger, Crow, Deer, Eagle, Ferret, Goose, Heron, Ibis, Jackal, Koala, Lynx,
  Moose, Newt, Otter, Panda, Quail, Rabbit, Seal, Tiger, Viper, Walrus, Yak, Zebra, Bear, Camel,
  Dolphin, Elk, Falcon, Gecko, Hare, Iguana, Jaguar, Kitten, Lemur, Mole, Owl, Parrot, Raven,
  Shark, Toad, Turtle, Weasel, Wolf, Beaver, Bison, Cobra, Crab, Donkey, Duck, Finch, Frog, Goat,
  Hawk, Hornet, Lion, Llama, Magpie, Monkey, Moth, Mouse, Ostrich, Pelican, Penguin, Pigeon, Pony,
  Puffin, Salmon, Sheep, Sloth, Snail, Sparrow, Spider, Squid, Stork, Swan, Trout, Wasp, Whale,
  Wombat]
