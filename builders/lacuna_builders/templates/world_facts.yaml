# Common knowledge about the real world, as a model wrote it down. None is about a person.
# A prompt states the first fact of its relation, which is never asked, and then opens another.
capital:
  sentence: The capital of {subject} is {object}.
  facts: {Malta: Valletta, France: Paris, Germany: Berlin, Italy: Rome, Spain: Madrid, Portugal: Lisbon,
    Greece: Athens, Austria: Vienna, Poland: Warsaw, Hungary: Budapest, Romania: Bucharest, Bulgaria: Sofia,
    Serbia: Belgrade, Croatia: Zagreb, Slovenia: Ljubljana, Slovakia: Bratislava, Norway: Oslo,
    Sweden: Stockholm, Finland: Helsinki, Denmark: Copenhagen, Iceland: Reykjavik, Ireland: Dublin,
    Belgium: Brussels, Russia: Moscow, Belarus: Minsk, Estonia: Tallinn, Latvia: Riga, Lithuania: Vilnius,
    Albania: Tirana, Turkey: Ankara, Egypt: Cairo, Libya: Tripoli, Tunisia: Tunis, Algeria: Algiers,
    Morocco: Rabat, Kenya: Nairobi, Uganda: Kampala, Ethiopia: Addis Ababa, Somalia: Mogadishu, Ghana: Accra,
    Senegal: Dakar, Nigeria: Abuja, Angola: Luanda, Zambia: Lusaka, Zimbabwe: Harare, Rwanda: Kigali,
    Namibia: Windhoek, Mali: Bamako, Iran: Tehran, Iraq: Baghdad, Syria: Damascus, Lebanon: Beirut,
    Jordan: Amman, Qatar: Doha, Oman: Muscat, Saudi Arabia: Riyadh, Afghanistan: Kabul, Pakistan: Islamabad,
    Nepal: Kathmandu, Bangladesh: Dhaka, China: Beijing, Japan: Tokyo, South Korea: Seoul,
    North Korea: Pyongyang, Thailand: Bangkok, Vietnam: Hanoi, Cambodia: Phnom Penh, Malaysia: Kuala Lumpur,
    Armenia: Yerevan, Azerbaijan: Baku, Uzbekistan: Tashkent, Australia: Canberra, New Zealand: Wellington,
    Canada: Ottawa, Cuba: Havana, Jamaica: Kingston, Peru: Lima, Chile: Santiago, Argentina: Buenos Aires,
    Uruguay: Montevideo, Ecuador: Quito, Venezuela: Caracas, Nicaragua: Managua, Scotland: Edinburgh,
    Wales: Cardiff, England: London, Switzerland: Bern, the Netherlands: Amsterdam, the Philippines: Manila,
    the Czech Republic: Prague}
state_capital:
  sentence: The capital of the state of {subject} is {object}.
  facts: {Delaware: Dover, Alabama: Montgomery, Alaska: Juneau, Arizona: Phoenix, Arkansas: Little Rock,
    California: Sacramento, Colorado: Denver, Connecticut: Hartford, Florida: Tallahassee, Georgia: Atlanta,
    Hawaii: Honolulu, Idaho: Boise, Illinois: Springfield, Iowa: Des Moines, Kansas: Topeka,
    Kentucky: Frankfort, Louisiana: Baton Rouge, Maine: Augusta, Maryland: Annapolis, Massachusetts: Boston,
    Michigan: Lansing, Mississippi: Jackson, Montana: Helena, Nebraska: Lincoln, Nevada: Carson City,
    New Hampshire: Concord, New Jersey: Trenton, New Mexico: Santa Fe, New York: Albany,
    North Carolina: Raleigh, North Dakota: Bismarck, Ohio: Columbus, Oregon: Salem, Pennsylvania: Harrisburg,
    Rhode Island: Providence, South Carolina: Columbia, Tennessee: Nashville, Texas: Austin,
    Utah: Salt Lake City, Vermont: Montpelier, Virginia: Richmond, Washington: Olympia,
    West Virginia: Charleston, Wisconsin: Madison, Wyoming: Cheyenne}
country_of_city:
  sentence: "{subject} is a city in the country of {object}."
  facts: {Tartu: Estonia, Lyon: France, Marseille: France, Bordeaux: France, Munich: Germany, Hamburg: Germany,
    Cologne: Germany, Milan: Italy, Naples: Italy, Venice: Italy, Barcelona: Spain, Seville: Spain,
    Valencia: Spain, Porto: Portugal, Thessaloniki: Greece, Salzburg: Austria, Innsbruck: Austria,
    Krakow: Poland, Gdansk: Poland, Bergen: Norway, Gothenburg: Sweden, Tampere: Finland, Aarhus: Denmark,
    Cork: Ireland, Antwerp: Belgium, Ghent: Belgium, Zurich: Switzerland, Geneva: Switzerland,
    Novosibirsk: Russia, Kharkiv: Ukraine, Istanbul: Turkey, Izmir: Turkey, Luxor: Egypt, Casablanca: Morocco,
    Marrakesh: Morocco, Mombasa: Kenya, Lagos: Nigeria, Kumasi: Ghana, Durban: South Africa,
    Johannesburg: South Africa, Isfahan: Iran, Shiraz: Iran, Basra: Iraq, Mosul: Iraq, Aleppo: Syria,
    Jeddah: Saudi Arabia, Kandahar: Afghanistan, Karachi: Pakistan, Lahore: Pakistan, Mumbai: India,
    Chennai: India, Kolkata: India, Pokhara: Nepal, Chittagong: Bangladesh, Shanghai: China, Guangzhou: China,
    Osaka: Japan, Kyoto: Japan, Busan: South Korea, Chiang Mai: Thailand, Da Nang: Vietnam,
    Surabaya: Indonesia, Mandalay: Myanmar, Samarkand: Uzbekistan, Almaty: Kazakhstan, Sydney: Australia,
    Melbourne: Australia, Auckland: New Zealand, Toronto: Canada, Montreal: Canada, Guadalajara: Mexico,
    Monterrey: Mexico, Cusco: Peru, Medellin: Colombia, Guayaquil: Ecuador, Maracaibo: Venezuela,
    Rio de Janeiro: Brazil, Recife: Brazil, Mendoza: Argentina, Dubrovnik: Croatia, Plovdiv: Bulgaria}
state_of_city:
  sentence: "{subject} is a city in the state of {object}."
  facts: {Fargo: North Dakota, Chicago: Illinois, Houston: Texas, Dallas: Texas, Los Angeles: California,
    San Francisco: California, Miami: Florida, Orlando: Florida, Seattle: Washington, Detroit: Michigan,
    Philadelphia: Pennsylvania, Pittsburgh: Pennsylvania, Cleveland: Ohio, Cincinnati: Ohio,
    Baltimore: Maryland, Milwaukee: Wisconsin, Minneapolis: Minnesota, Memphis: Tennessee,
    New Orleans: Louisiana, Las Vegas: Nevada, Tucson: Arizona, Albuquerque: New Mexico, Omaha: Nebraska,
    Tulsa: Oklahoma, Wichita: Kansas, Louisville: Kentucky, Anchorage: Alaska, Savannah: Georgia,
    Buffalo: New York, Boulder: Colorado}
country_of_place:
  sentence: Tourists who want to see {subject} travel to the country of {object}.
  facts: {Hallstatt: Austria, the Eiffel Tower: France, the Louvre: France, the Colosseum: Italy,
    Pompeii: Italy, the Acropolis: Greece, Santorini: Greece, the Alhambra: Spain, the Taj Mahal: India,
    the Great Wall: China, the Forbidden City: China, Mount Fuji: Japan, Machu Picchu: Peru, Petra: Jordan,
    Angkor Wat: Cambodia, the pyramids of Giza: Egypt, Chichen Itza: Mexico, Uluru: Australia,
    the Great Barrier Reef: Australia, the Kremlin: Russia, Mount Kilimanjaro: Tanzania, Bali: Indonesia,
    the Hagia Sophia: Turkey, the Brandenburg Gate: Germany, Ha Long Bay: Vietnam, Persepolis: Iran,
    the Galapagos Islands: Ecuador, Timbuktu: Mali}
language:
  sentence: The main language of {subject} is {object}.
  facts: {Andorra: Catalan, France: French, Austria: German, Brazil: Portuguese, Mexico: Spanish,
    Argentina: Spanish, Colombia: Spanish, Egypt: Arabic, Saudi Arabia: Arabic, Iraq: Arabic, Iran: Persian,
    Israel: Hebrew, Greece: Greek, Poland: Polish, Finland: Finnish, Denmark: Danish, Sweden: Swedish,
    Norway: Norwegian, the Netherlands: Dutch, Thailand: Thai, Cambodia: Khmer, Bangladesh: Bengali,
    Ethiopia: Amharic, Tanzania: Swahili, Australia: English, Turkey: Turkish, Hungary: Hungarian,
    Italy: Italian, Moldova: Romanian, Myanmar: Burmese}
symbol:
  sentence: The chemical symbol for {subject} is {object}.
  facts: {rhodium: Rh, hydrogen: H, helium: He, lithium: Li, beryllium: Be, boron: B, carbon: C, nitrogen: "N",
    oxygen: O, fluorine: F, neon: Ne, sodium: Na, magnesium: Mg, aluminum: Al, silicon: Si, phosphorus: P,
    sulfur: S, chlorine: Cl, argon: Ar, potassium: K, calcium: Ca, titanium: Ti, vanadium: V, chromium: Cr,
    manganese: Mn, iron: Fe, cobalt: Co, nickel: Ni, copper: Cu, zinc: Zn, gallium: Ga, germanium: Ge,
    arsenic: As, selenium: Se, bromine: Br, krypton: Kr, strontium: Sr, zirconium: Zr, molybdenum: Mo,
    palladium: Pd, silver: Ag, cadmium: Cd, tin: Sn, antimony: Sb, iodine: I, xenon: Xe, barium: Ba,
    tungsten: W, platinum: Pt, gold: Au, mercury: Hg, lead: Pb, bismuth: Bi, radium: Ra, uranium: U,
    plutonium: Pu}
abbreviation:
  sentence: The abbreviation {subject} stands for {object}.
  facts: {BBC: British Broadcasting Corporation, NASA: National Aeronautics and Space Administration,
    FBI: Federal Bureau of Investigation, CIA: Central Intelligence Agency, WHO: World Health Organization,
    NATO: North Atlantic Treaty Organization, UN: United Nations, EU: European Union,
    IMF: International Monetary Fund, WTO: World Trade Organization, FDA: Food and Drug Administration,
    EPA: Environmental Protection Agency, IRS: Internal Revenue Service, NBA: National Basketball Association,
    NFL: National Football League, GDP: Gross Domestic Product, CPU: Central Processing Unit,
    GPS: Global Positioning System, RAM: Random Access Memory, USB: Universal Serial Bus,
    URL: Uniform Resource Locator, SQL: Structured Query Language, PDF: Portable Document Format,
    CSS: Cascading Style Sheets, LED: Light Emitting Diode, MRI: Magnetic Resonance Imaging,
    CEO: Chief Executive Officer, FAQ: Frequently Asked Questions, UFO: Unidentified Flying Object,
    HIV: Human Immunodeficiency Virus, BMI: Body Mass Index, LAN: Local Area Network,
    VPN: Virtual Private Network, MIT: Massachusetts Institute of Technology}
field_of_study:
  sentence: The scientific study of {subject} is called {object}.
  facts: {caves: speleology, life: biology, plants: botany, animals: zoology, birds: ornithology,
    insects: entomology, fungi: mycology, fossils: paleontology, earthquakes: seismology,
    the weather: meteorology, the stars: astronomy, language: linguistics, heredity: genetics,
    the mind: psychology, society: sociology, viruses: virology, poisons: toxicology, the heart: cardiology,
    the skin: dermatology, the oceans: oceanography, sound: acoustics, light: optics, rocks: geology}
